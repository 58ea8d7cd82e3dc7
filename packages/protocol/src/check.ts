import type { Static, TSchema } from 'typebox';
import { Compile, type Validator } from 'typebox/compile';
import { Refusal } from './codes.ts';
import { quote } from './text.ts';

type Problem = ReturnType<Validator['Errors']>[number];

/** Returns the value if it fits the schema, or throws `bad_request` naming the first field that does not. */
export type Checker<Value> = (value: unknown) => Value;

export function checker<Schema extends TSchema>(schema: Schema): Checker<Static<Schema>> {
  let validator: Validator | undefined;
  return (value) => {
    validator ??= Compile(schema as TSchema);
    if (validator.Check(value)) return value as Static<Schema>;
    throw new Refusal('bad_request', describe(schema, mostTelling(validator.Errors(value))));
  };
}

/** A union reports on each of its branches. The one that got furthest into the value is the one that was meant. */
function mostTelling(problems: Problem[]): Problem {
  const first = problems[0]!;
  return problems.find(({ instancePath }) => instancePath.startsWith(`${first.instancePath}/`)) ?? first;
}

function describe(schema: TSchema, problem: Problem): string {
  const path = problem.instancePath.split('/').slice(1);
  switch (problem.keyword) {
    case 'required':
      return `${fieldName([...path, problem.params.requiredProperties[0]!])} is required`;
    case 'boolean':
      return `${fieldName(path)} is not known`;
    case 'enum':
      return `${fieldName(path)} must be one of ${problem.params.allowedValues.join(', ')}`;
    case 'pattern':
      return `${fieldName(path)} must be ${titleAt(schema, problem.schemaPath) ?? `like ${problem.params.pattern}`}`;
    default:
      return `${fieldName(path)} ${problem.message}`;
  }
}

function titleAt(schema: TSchema, schemaPath: string): string | undefined {
  type Node = { [key: string]: Node | undefined } | undefined;
  const steps = schemaPath.split('/').slice(1);
  return steps.reduce<Node>((node, step) => node?.[step], schema as Node)?.title as string | undefined;
}

function fieldName(path: string[]): string {
  const steps = path.map((step) =>
    /^\d+$/.test(step) ? `[${step}]` : `.${/^[\w-]{1,64}$/.test(step) ? step : quote(step)}`,
  );
  return steps.join('').replace(/^\./, '') || 'the value';
}
