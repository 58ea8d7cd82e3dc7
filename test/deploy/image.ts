import { cpSync, mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { ROOT, Running, scratch } from '../command/processes.ts';

export interface Image {
  cwd: string;
  env: Record<string, string>;
  entrypoint: string[];
  user: string;
}

/** Follows the Dockerfile with a folder for each stage, and this machine's Node in place of the base image. */
export async function buildImage(): Promise<Image> {
  const stages = new Map<string, string>();
  const image: Image = { cwd: '', env: {}, entrypoint: [], user: 'root' };
  let root = '';
  for (const line of linesOf('Dockerfile')) {
    const [instruction, ...words] = line.split(' ');
    const rest = words.join(' ');
    if (instruction === 'FROM') {
      root = scratch();
      stages.set(`--from=${words[2]}`, root);
    } else if (instruction === 'WORKDIR') {
      image.cwd = join(root, rest);
      mkdirSync(image.cwd);
    } else if (instruction === 'COPY') {
      const from = words[0]!.startsWith('--from=') ? stages.get(words.shift()!)! : buildContext();
      const target = join(image.cwd, words.pop()!);
      for (const source of words.map((word) => join(from, word))) {
        const to = statSync(source).isFile() ? join(target, basename(source)) : target;
        cpSync(source, to, { recursive: true, verbatimSymlinks: true });
      }
    } else if (instruction === 'RUN') await new Running(['sh', '-c', rest], { cwd: image.cwd }).output();
    else if (instruction === 'ENV') Object.assign(image.env, Object.fromEntries(words.map((word) => word.split('='))));
    else if (instruction === 'ENTRYPOINT') image.entrypoint = JSON.parse(rest);
    else if (instruction === 'USER') image.user = rest;
    else if (instruction !== 'EXPOSE' && instruction !== 'CMD') throw new Error(`Cannot follow ${line}`);
  }
  return image;
}

/** What .dockerignore lets through: the top-level names after `!`, less the names that it bars at any depth. */
function buildContext(): string {
  const rules = linesOf('.dockerignore');
  const allowed = rules
    .filter((rule) => rule.startsWith('!'))
    .map((rule) => new RegExp(`^${rule.slice(1).replace('*', '.*')}$`));
  const filter = (path: string): boolean => !rules.includes(`**/${basename(path)}`);
  const context = scratch();
  for (const name of readdirSync(ROOT).filter((name) => allowed.some((rule) => rule.test(name)))) {
    cpSync(join(ROOT, name), join(context, name), { recursive: true, filter });
  }
  return context;
}

function linesOf(file: string): string[] {
  return readFileSync(join(ROOT, file), 'utf8').match(/^[^#\n].*/gm)!;
}
