import { withQuery } from "../router";
import type { Certificate, List } from "./types";
import { useResource } from "./useResource";

/** Those in force for one station or partner. */
export const useCertificates = (role: Certificate["role"], name: string) =>
  useResource<List<Certificate>>(withQuery("/certificates", { role, name }), { isSlow: true });
