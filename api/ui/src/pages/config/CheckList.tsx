import { Badge } from "../../components/Badge";
import { Facts } from "../../components/Facts";
import { HubText } from "../../components/HubText";

export interface Check<Step = string> {
  step: Step;
  result: string;
  detail: string;
}

/** A step may come several times, as for each station's key, and is named once. */
export function CheckList<Step>(props: { checks: Check<Step>[]; label: (step: Step) => string }) {
  const { checks, label } = props;
  const steps = [...new Set(checks.map(({ step }) => step))];
  const show = ({ result, detail }: Check<Step>) => (
    <div>
      <Badge name={result} />
      <span>
        <HubText text={detail} />
      </span>
    </div>
  );
  return (
    <Facts
      facts={steps.map((step) => [
        label(step),
        checks.filter((check) => check.step === step).map(show),
      ])}
    />
  );
}
