import type { FilterList, Input, WordListPreview } from '@earshot/client/admin';
import type { VNode } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { sentence } from '../../shared/sentence.ts';
import { count } from '../format.ts';
import { useLoad } from '../load.ts';
import { Field, Select } from '../parts/fields.tsx';
import { ConfirmButton } from '../parts/forms.tsx';
import { Facts } from '../parts/layout.tsx';

export const LISTS: [FilterList, string][] = [
  ['words', 'Caught words'],
  ['allow', 'Allowed words'],
  ['reject', 'Refused words'],
  ['report', 'Reported words'],
];

const SHOWN = 20;
const SKIPPED: Record<WordListPreview['skipped'][number]['reason'], string> = {
  heading: 'is a heading',
  repeat: 'is a repeat',
  too_long: 'is too long',
  no_word: 'names no word',
};
const WARNINGS: Record<WordListPreview['warnings'][number]['reason'], string> = {
  number: 'would catch an everyday number',
  short: 'is short enough to catch everyday text',
  everyday_word: 'is an everyday word',
  heading: 'may be a heading',
  several_entries: 'may be several entries',
  garbled: 'may be in another encoding',
};

type Choice = Input<'uploadWordList'>;

export function Upload(): VNode {
  return (
    <ConfirmButton
      verb="Upload"
      title="Replace a list with a file"
      done="Replaced the list."
      run={(admin, { data }) => admin.uploadWordList({ ...choiceIn(data), skipInvalid: data.has('skipInvalid') })}
    >
      <UploadFields />
    </ConfirmButton>
  );
}

function choiceIn(data: FormData): Choice {
  const optional = (name: string): string | undefined => `${data.get(name)}`.trim() || undefined;
  return {
    list: data.get('list') as FilterList,
    file: data.get('file') as File,
    column: optional('column'),
    encoding: optional('encoding'),
    sheet: optional('sheet'),
  };
}

function UploadFields(): VNode {
  const [{ choice, revision }, setState] = useState<{ choice?: Choice; revision: number }>({ revision: 0 });
  const choose = ({ target }: Event): void => {
    const chosen = choiceIn(new FormData((target as HTMLInputElement).form!));
    setState({ choice: (chosen.file as File).name ? chosen : undefined, revision: revision + 1 });
  };
  return (
    <div style={{ display: 'contents' }} onInput={choose}>
      <Select label="List" name="list" options={LISTS} />
      <label>
        Text or CSV file, JSON or .xlsx
        <input type="file" name="file" required />
      </label>
      <Field label="Column, if it is a table" name="column" placeholder="A heading, a number, all or line" />
      <Field label="Sheet, if there are several" name="sheet" placeholder="A name or a number" />
      <Field label="Encoding" name="encoding" placeholder="utf-8" />
      <p class="quiet">The file replaces the whole list, and any unsaved edits to it.</p>
      {choice && <Preview key={revision} choice={choice} />}
    </div>
  );
}

/** Delays the preview, so that the file is not sent again at each key press. */
const TYPING_PAUSE_MS = 250;

function Preview({ choice }: { choice: Choice }): VNode {
  const [request] = useState(() => new AbortController());
  useLayoutEffect(() => () => request.abort(), []);
  const { data, error } = useLoad(async (admin) => {
    await new Promise((resolve) => setTimeout(resolve, TYPING_PAUSE_MS));
    return admin.previewWordList(choice, { signal: request.signal });
  }, []);
  if (error)
    return (
      <p role="alert" class="problem">
        {sentence(error.message)}
      </p>
    );
  if (!data)
    return (
      <p role="status" class="quiet">
        Reading the file…
      </p>
    );
  const { entries, added, removed, skipped, skippedCount, warnings, warningCount } = data;
  return (
    <section aria-label="Preview">
      {/* Entries are left out only once the preview has shown which. */}
      <input type="hidden" name="skipInvalid" />
      <Facts
        of={{
          'Will be listed': <Sample items={entries} />,
          New: <Sample items={added} />,
          'No longer listed': <Sample items={removed} />,
          Skipped: skippedCount > 0 && (
            <Sample
              total={skippedCount}
              items={skipped.map(({ line, text, reason }) => `line ${line}, “${text}”, ${SKIPPED[reason]}`)}
            />
          ),
        }}
      />
      {warningCount > 0 && (
        <p class="problem">
          <span>
            Entries to check:{' '}
            <Sample
              total={warningCount}
              items={warnings.map(({ entry, reason }) => `“${entry}” ${WARNINGS[reason]}`)}
            />
          </span>
        </p>
      )}
    </section>
  );
}

function Sample({ items, total = items.length }: { items: string[]; total?: number }): VNode {
  return (
    <>
      <strong>{count(total)}</strong>
      {items.slice(0, SHOWN).map((item, at) => (
        <span key={at}>
          {' '}
          · <bdi>{item}</bdi>
        </span>
      ))}
      {total > SHOWN && ' …'}
    </>
  );
}
