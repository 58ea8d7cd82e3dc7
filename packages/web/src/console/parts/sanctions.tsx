import { type Admin, AdminError, type SanctionInfo } from '@earshot/client/admin';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { useLoad, useName } from '../load.ts';
import { nameWithId } from '../names.ts';
import { Checkbox, Field, Select } from './fields.tsx';
import { ConfirmButton, type Fields } from './forms.tsx';
import { Timestamp } from './layout.tsx';
import { Loaded } from './loaded.tsx';

type Kind = SanctionInfo['kind'];

const DURATIONS: [string, string][] = [
  ['600', '10 minutes'],
  ['3600', '1 hour'],
  ['86400', '1 day'],
  ['604800', '1 week'],
  ['', 'Until lifted'],
];

export function describeSanction({ kind, shadow, channel }: SanctionInfo): string {
  return `${shadow ? 'shadow ' : ''}${kind}${channel ? ` on ${channel}` : ''}`;
}

export async function sanctionsOf(admin: Admin, id: string): Promise<SanctionInfo[]> {
  try {
    return (await admin.getPlayer({ id })).sanctions;
  } catch (error) {
    if (error instanceof AdminError && error.code === 'not_found') return [];
    throw error;
  }
}

/** Mute, kick and ban. */
export function Sanctions({ id }: { id: string }): VNode {
  const whom = nameWithId(id, useName(id));
  const [refusals, setRefusals] = useState(0);

  /** The admin makes the `keepLonger` check, so it also covers a sanction that a colleague has just imposed. */
  async function impose(admin: Admin, kind: Kind, { optional, has }: Fields): Promise<void> {
    const seconds = Number(optional('seconds')) || undefined;
    const terms = { id, seconds, reason: optional('reason'), keepLonger: !has('shorten') };
    try {
      if (kind === 'ban') await admin.ban(terms);
      else await admin.mute({ ...terms, channel: optional('channel'), shadow: has('shadow') });
    } catch (error) {
      if (!(error instanceof AdminError && error.code === 'conflict')) throw error;
      setRefusals(refusals + 1);
      throw new Error(`a longer ${kind} is in force, and stays. Tick “Shorten” to replace it`);
    }
  }

  return (
    <>
      <ConfirmButton
        verb="Mute"
        title={`Mute ${whom}`}
        done={`Muted ${whom}.`}
        run={(admin, fields) => impose(admin, 'mute', fields)}
      >
        <Terms id={id} kind="mute" refusals={refusals} />
      </ConfirmButton>
      <ConfirmButton
        verb="Kick"
        title={`Kick ${whom}`}
        run={(admin, { optional }) => admin.kick({ id, reason: optional('reason') })}
        done={({ wasOnline }) => (wasOnline ? `Kicked ${whom}.` : `${whom} was offline, so nothing was done.`)}
      >
        <p class="quiet">This closes their connections. They may come back at once.</p>
        <Field label="Reason" name="reason" placeholder="Optional" />
      </ConfirmButton>
      <ConfirmButton
        verb="Ban"
        title={`Ban ${whom}`}
        done={`Banned ${whom}.`}
        isDangerous
        run={(admin, fields) => impose(admin, 'ban', fields)}
      >
        <Terms id={id} kind="ban" refusals={refusals} />
      </ConfirmButton>
    </>
  );
}

/** Shows the sanctions in force, and the fields of a new one, filled in from the one that it would replace. */
function Terms({ id, kind, refusals }: { id: string; kind: Kind; refusals: number }): VNode {
  const inForce = useLoad((admin) => sanctionsOf(admin, id), [id, refusals]);
  const ofKind = inForce.data?.filter((sanction) => sanction.kind === kind) ?? [];
  const replaced = ofKind.find(({ channel }) => channel === null);
  return (
    <>
      <Loaded of={inForce}>
        {(sanctions) =>
          sanctions.length === 0 ? (
            <p class="quiet">No mute or ban is in force.</p>
          ) : (
            sanctions.map((sanction) => (
              <p key={describeSanction(sanction)} class="caution">
                In force: {describeSanction(sanction)}, ending{' '}
                {sanction.until === null ? 'when lifted' : <Timestamp at={sanction.until} />}
                {sanction.by && `, by ${sanction.by}`}. <bdi>{sanction.reason}</bdi>
              </p>
            ))
          )
        }
      </Loaded>
      <Select label="For" name="seconds" options={DURATIONS} />
      <Field label="Reason" name="reason" value={replaced?.reason ?? undefined} placeholder="Optional" />
      {kind === 'mute' && (
        <>
          <Field label="Only on this channel" name="channel" placeholder="All channels" />
          <Checkbox
            label="Shadow mute: they are not told, and alone see their messages"
            name="shadow"
            isOn={replaced?.shadow}
          />
        </>
      )}
      {ofKind.length > 0 && <Checkbox label={`Shorten the ${kind} in force, if this one ends sooner`} name="shorten" />}
    </>
  );
}
