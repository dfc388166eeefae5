// Bundles src/ into dist/, which is committed so that `cargo build` needs no Node.
// With --check it only fails if dist/ is not what src/ gives.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

process.chdir(import.meta.dirname);
const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const notices = Object.entries(dependencies).map(([name, version]) => {
  const [file] = readdirSync(`node_modules/${name}`).filter((file) => file.startsWith("LICENSE"));
  const licence = readFileSync(`node_modules/${name}/${file}`, "utf8").trim();
  return `/*! ${name} ${version}\n\n${licence}\n*/`;
});

const { outputFiles } = await build({
  entryPoints: { console: "src/main.tsx" },
  outdir: "dist",
  bundle: true,
  minify: true,
  lineLimit: 200,
  format: "esm",
  target: ["chrome123", "firefox121", "safari17.5"],
  banner: { js: notices.join("\n") },
  write: false,
});

mkdirSync("dist", { recursive: true });
for (const { path, text } of outputFiles) {
  if (!process.argv.includes("--check")) {
    writeFileSync(path, text);
  } else if (readFileSync(path, "utf8") !== text) {
    console.error(`${path} is out of date; run \`npm run build\` in api/ui and commit it`);
    process.exitCode = 1;
  }
}
