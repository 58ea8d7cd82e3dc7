import type { ChannelInfo } from '@earshot/client/admin';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { useRole } from '../access.ts';
import { count, counted } from '../format.ts';
import { useLoad, usePages } from '../load.ts';
import { Checkbox, Field, Select } from '../parts/fields.tsx';
import { ConfirmButton, Form } from '../parts/forms.tsx';
import { Facts, ListRow, Panel, PlayerLink, Presence, Search, Table } from '../parts/layout.tsx';
import { Loaded, PagedList } from '../parts/loaded.tsx';
import { MessageLine } from '../parts/message-line.tsx';
import { PlayerField } from '../parts/player-field.tsx';
import { hrefOf, type Query } from '../route.ts';

const ROLES: [value: string, text: string][] = [
  ['member', 'Member'],
  ['moderator', 'Moderator'],
  ['owner', 'Owner'],
];

export function Channels({ query: { id = 'world' } }: { query: Query }): VNode {
  const [prefix, setPrefix] = useState('');
  const channels = usePages(
    (admin, after) => admin.listChannels({ prefix: prefix.trim() || undefined, after, limit: 20 }),
    [prefix],
    5000,
  );
  const create = (
    <ConfirmButton
      verb="Create"
      needs="full"
      title="Create a channel"
      done="Created the channel."
      run={async (admin, { text }) =>
        location.assign(hrefOf('channels', { id: (await admin.createChannel({ id: text('id').trim() })).id }))
      }
    >
      <Field label="Id" name="id" placeholder="guild:wolves" required />
    </ConfirmButton>
  );
  return (
    <div class="split">
      <Panel title="All channels" actions={create}>
        <Search label="Id starts with" value={prefix} onInput={setPrefix} />
        <PagedList of={channels} empty="No channel’s id starts with that.">
          {(items) =>
            items.map((channel) => (
              <ListRow key={channel.id} href={hrefOf('channels', { id: channel.id })} isChosen={channel.id === id}>
                <bdi>{channel.id}</bdi>
                {channel.members !== null && <span class="tag">{counted(channel.members, 'member')}</span>}
              </ListRow>
            ))
          }
        </PagedList>
      </Panel>
      <Channel key={id} id={id} />
    </div>
  );
}

function Channel({ id }: { id: string }): VNode {
  const channel = useLoad((admin) => admin.getChannel({ id }), [], 2000);
  return (
    <div class="stack">
      <Loaded of={channel}>
        {(info) => (
          <>
            <Settings channel={info} />
            <History id={id} />
            {info.members !== null && <Members id={id} />}
          </>
        )}
      </Loaded>
    </div>
  );
}

function Settings({ channel }: { channel: ChannelInfo }): VNode {
  const { id, join, history, slowMode, readOnly, maxMembers } = channel;
  const isFull = useRole('full');
  const actions = (
    <>
      <ConfirmButton
        verb="Change"
        title={`Change ${id}`}
        done={`Changed ${id}.`}
        run={(admin, { text, has }) => {
          const wanted = {
            slowMode: Number(text('slowMode')),
            readOnly: has('readOnly'),
            ...(has('join') && { join: text('join') }),
          };
          // Only changed settings are sent, so the others keep following the channel's type.
          const changes = Object.entries(wanted).filter(
            ([name, value]) => value !== channel[name as keyof ChannelInfo],
          );
          return admin.updateChannel({ id, ...Object.fromEntries(changes) });
        }}
      >
        {id !== 'world' && isFull && (
          <Select
            label="Who may join"
            name="join"
            value={join}
            options={[
              ['open', 'Anyone'],
              ['members', 'Only those added'],
            ]}
          />
        )}
        <Field label="Slow mode, in seconds between messages" name="slowMode" type="number" value={slowMode} required />
        <Checkbox label="Read-only: only the system may speak" name="readOnly" isOn={readOnly} />
      </ConfirmButton>
      {id !== 'world' && (
        <ConfirmButton
          verb="Delete"
          title={`Delete ${id}`}
          done={`Deleted ${id}.`}
          needs="full"
          isDangerous
          run={(admin) => admin.deleteChannel({ id }).then(() => location.replace(hrefOf('channels')))}
        >
          <p class="quiet">Its history and its members go with it. This cannot be undone.</p>
        </ConfirmButton>
      )}
    </>
  );
  return (
    <Panel title={id} actions={actions}>
      <Facts
        of={{
          'Who may join': join === 'open' ? 'Anyone' : 'Only those added',
          'Who may speak': readOnly ? 'Only the system' : 'Members',
          Keeps: counted(history, 'message'),
          'Slow mode': slowMode > 0 ? `${count(slowMode)} s` : 'Off',
          'Most members': maxMembers > 0 && count(maxMembers),
        }}
      />
    </Panel>
  );
}

function History({ id }: { id: string }): VNode {
  const messages = usePages((admin, before) => admin.listMessages({ id, before, limit: 20 }), [], 2000);
  return (
    <Panel title="History" actions={<span class="quiet">newest first</span>}>
      <Form
        look="inline"
        verb="Send"
        done="Sent."
        clears="text"
        run={(admin, { text, key }) => admin.postMessage({ id, text: text('text'), key })}
      >
        <input
          name="text"
          aria-label="Speak as the system"
          placeholder="Speak as the system"
          autocomplete="off"
          required
        />
      </Form>
      <PagedList of={messages} empty="Nothing has been said here." steps={['Newer', 'Older']}>
        {(items) =>
          items.toReversed().map((message) => (
            <MessageLine key={message.id} message={message}>
              <ConfirmButton
                verb="Delete"
                title="Delete this message"
                done="Deleted the message."
                isDangerous
                run={(admin) => admin.deleteMessage({ id, message: message.id })}
              >
                <MessageLine message={message} isMarked />
              </ConfirmButton>
            </MessageLine>
          ))
        }
      </PagedList>
    </Panel>
  );
}

function Members({ id }: { id: string }): VNode {
  const members = usePages((admin, after) => admin.listMembers({ id, after, limit: 20 }), [], 5000);
  return (
    <Panel title="Members">
      <Form
        look="inline"
        verb="Add"
        needs="full"
        done="The player is a member."
        run={async (admin, { player }) => admin.addMember({ id, player: await player('player') })}
      >
        <PlayerField label="New member" name="player" />
      </Form>
      <PagedList of={members} empty="It has no members.">
        {(rows) => (
          <Table
            rows={rows}
            keyOf={({ player }) => player}
            columns={{
              Player: ({ player, name, role }) => (
                <>
                  <PlayerLink id={player} name={name} /> {role !== 'member' && <span class="tag">{role}</span>}
                </>
              ),
              Status: ({ online }) => <Presence online={online} />,
              Actions: ({ player, name, role }) => (
                <>
                  <ConfirmButton
                    verb="Set role"
                    needs="full"
                    title={`Set the role of ${name} in ${id}`}
                    done={`Set the role of ${name}.`}
                    run={(admin, { text }) => admin.addMember({ id, player, role: text('role') as typeof role })}
                  >
                    <Select
                      label="Role"
                      name="role"
                      value={role}
                      options={ROLES}
                      hint="A new owner makes the former one a member."
                    />
                  </ConfirmButton>{' '}
                  <ConfirmButton
                    verb="Remove"
                    title={`Remove ${name} from ${id}`}
                    done={`Removed ${name}.`}
                    run={(admin) => admin.removeMember({ id, player })}
                  />
                </>
              ),
            }}
          />
        )}
      </PagedList>
    </Panel>
  );
}
