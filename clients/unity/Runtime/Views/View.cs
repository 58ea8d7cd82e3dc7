using System;
using System.Collections.Generic;

namespace Earshot
{
    /// <summary>
    /// A live map of what one watcher sees. A new connection's snapshot is reported as a difference from the old view.
    /// </summary>
    sealed class View
    {
        public readonly Dictionary<string, Entity> Entities = new Dictionary<string, Entity>();
        public Action<Entity> Entered, Moved, Changed, Left;
        public Action<Entity, string, Json> Emitted;

        readonly HashSet<string> unconfirmed = new HashSet<string>();

        public void Apply(ViewUpdate update)
        {
            var now = Clock.Now;
            var at = update.At > 0 ? update.At : now;
            foreach (var change in update.Changes)
            {
                if (change.Kind == ChangeKind.Synced) DropStale();
                else if (change.Kind == ChangeKind.Leave) Leave(change.Id);
                else if (change.Kind == ChangeKind.Enter) Enter(new Entity(change.Id, change.Fields), change.Pose, at);
                else if (Entities.TryGetValue(change.Id, out var entity)) Update(entity, change, at, now);
            }
        }

        /// <summary>Keeps everything in view, until the next snapshot shows what is still there.</summary>
        public void Freeze() => unconfirmed.UnionWith(Entities.Keys);

        /// <summary>Whether anything is left from an earlier connection.</summary>
        public bool IsStale => unconfirmed.Count > 0;

        /// <summary>Removes the entities that the finished snapshot did not include.</summary>
        public void DropStale()
        {
            foreach (var id in new List<string>(unconfirmed)) Leave(id);
        }

        public void Clear()
        {
            Freeze();
            DropStale();
        }

        void Enter(Entity seen, EntityPose pose, double at)
        {
            if (Entities.TryGetValue(seen.Id, out var known) && known.Kind == seen.Kind && known.Name == seen.Name)
            {
                unconfirmed.Remove(seen.Id);
                var hasMoved = !known.Position.Equals(pose.Position) || known.Facing != pose.GivenFacing;
                known.Jump(pose, at);
                if (hasMoved) Moved(known);
                if (known.State.ToString() != seen.State.ToString()) Change(known, seen.State);
                return;
            }
            Leave(seen.Id);
            seen.Jump(pose, at);
            Entities[seen.Id] = seen;
            Entered(seen);
        }

        void Update(Entity entity, ViewChange change, double at, double now)
        {
            switch (change.Kind)
            {
                case ChangeKind.State: Change(entity, change.Fields["state"]); return;
                case ChangeKind.Emit: Emitted(entity, change.Fields["event"].AsString, change.Fields["data"]); return;
                case ChangeKind.Teleport: entity.Jump(change.Pose, at); break;
                case ChangeKind.Move: entity.Glide(change.Pose, at, now); break;
            }
            Moved(entity);
        }

        void Change(Entity entity, Json state)
        {
            entity.State = state;
            Changed(entity);
        }

        void Leave(string id)
        {
            if (!Entities.TryGetValue(id, out var entity)) return;
            Entities.Remove(id);
            unconfirmed.Remove(id);
            Left(entity);
        }
    }
}
