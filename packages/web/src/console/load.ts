import { type Admin, AdminError, type Page } from '@earshot/client/admin';
import { useEffect, useState } from 'preact/hooks';
import { useAccess } from './access.ts';

/** While loading, neither field is set. If both are set, `data` is from before the error. */
export interface Loading<Data> {
  data?: Data;
  error?: Error;
  retry(): void;
}

export interface Paged<Data> extends Loading<Data> {
  back?(): void;
  onward?(): void;
}

/**
 * Loads the data that `subject` identifies, and reloads it after each change. With `everyMs` it also polls, but not
 * while the tab is hidden or a dialog is open, since the dialog's row might leave the list. It never shows a late
 * response for an earlier subject.
 */
export function useLoad<Data>(
  load: (admin: Admin) => Promise<Data>,
  subject: unknown[],
  everyMs?: number,
): Loading<Data> {
  const { admin, revision, signOut } = useAccess();
  const key = JSON.stringify(subject);
  const [retries, setRetries] = useState(0);
  const [last, setLast] = useState<{ key: string; data?: Data; error?: Error }>();

  useEffect(() => {
    let isCurrent = true;
    let timer: number | undefined;
    async function run(isFirst: boolean): Promise<void> {
      try {
        if (isFirst || !isPaused()) {
          const data = await load(admin);
          if (isCurrent && (isFirst || !isPaused())) setLast({ key, data });
        }
      } catch (error) {
        if (!isCurrent) return;
        const code = error instanceof AdminError ? error.code : undefined;
        if (code === 'unauthorized') return signOut('The admin no longer accepts your key.');
        setLast((old) => ({
          key,
          data: old?.key === key && code !== 'not_found' ? old.data : undefined,
          error: error as Error,
        }));
        if (code === 'forbidden') return;
      }
      if (isCurrent && everyMs) timer = setTimeout(() => run(false), everyMs);
    }
    void run(true);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [key, revision, retries]);

  return { ...(last?.key === key && last), retry: () => setRetries(retries + 1) };
}

function isPaused(): boolean {
  return document.hidden || document.querySelector('dialog[open]') !== null;
}

/** A player's name, once it is known. */
export function useName(id: string | undefined): string | undefined {
  const { names } = useAccess();
  return useLoad(async () => id && names.of(id), [id]).data;
}

/** Like `useLoad`, for a list that is read a page at a time. */
export function usePages<Data extends Page<unknown>>(
  load: (admin: Admin, after: string | undefined) => Promise<Data>,
  subject: unknown[],
  everyMs?: number,
): Paged<Data> {
  const key = JSON.stringify(subject);
  const [history, setHistory] = useState({ key, cursors: [] as string[] });
  const cursors = history.key === key ? history.cursors : [];
  const loading = useLoad((admin) => load(admin, cursors.at(-1)), [key, cursors.at(-1)], everyMs);
  const next = loading.data?.next;
  // A later page can lose all of its rows while earlier ones keep theirs.
  const isPastEnd = cursors.length > 0 && loading.data?.items.length === 0 && !next;
  useEffect(() => {
    if (isPastEnd) setHistory({ key, cursors: cursors.slice(0, -1) });
  });
  return {
    ...loading,
    data: isPastEnd ? undefined : loading.data,
    back: cursors.length > 0 ? () => setHistory({ key, cursors: cursors.slice(0, -1) }) : undefined,
    onward: next ? () => setHistory({ key, cursors: [...cursors, next] }) : undefined,
  };
}
