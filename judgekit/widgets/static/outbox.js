/**
 * Keeps each record in localStorage until the kernel says that it is on disk. Whatever a
 * reload or a dead kernel leaves behind is sent by the next widget on the same file and rater.
 * A record has a key of its own, so two widgets never overwrite each other's.
 */
function openOutbox(name, send, onChange) {
  const RETRY_MS = 3000;
  const prefix = `judgekit:${name}:`;
  const held = new Map(); // also covers a store that is full or forbidden
  let clock = 0;
  let sentAt = 0;

  function store(action) {
    try {
      action(window.localStorage);
      return true;
    } catch {
      return false;
    }
  }

  function gather() {
    store((storage) => {
      for (const key of Object.keys(storage).filter((k) => k.startsWith(prefix))) {
        const record = JSON.parse(storage.getItem(key));
        held.set(record.id, record);
        clock = Math.max(clock, record.clock);
      }
    });
  }

  const box = {
    error: "",
    stored: true,
    get size() {
      return held.size;
    },
    get late() {
      return held.size > 0 && Date.now() - Math.min(...[...held.values()].map((r) => r.clock)) > 2000;
    },
    add(fields) {
      clock = Math.max(clock + 1, Date.now());
      const id = [...crypto.getRandomValues(new Uint32Array(3))].map((n) => n.toString(36)).join("");
      const record = { id, clock, time: new Date().toISOString(), ...fields };
      held.set(id, record);
      box.stored = store((storage) => storage.setItem(prefix + id, JSON.stringify(record)));
      // Once the next item is painted: the notebook redraws itself on every kernel message.
      requestAnimationFrame(() => setTimeout(box.flush, 10));
    },
    // Everything goes each time, oldest first, so a lost message cannot reorder the file.
    async flush() {
      const records = [...held.values()].sort((a, b) => a.clock - b.clock);
      if (!records.length) return;
      sentAt = Date.now();
      try {
        await send(records);
        for (const { id } of records) {
          held.delete(id);
          store((storage) => storage.removeItem(prefix + id));
        }
        box.error = "";
      } catch (error) {
        box.error = error.message;
      }
      onChange();
    },
    close: () => clearInterval(timer),
  };
  const timer = setInterval(() => {
    gather();
    if (Date.now() - sentAt > RETRY_MS) box.flush();
    onChange();
  }, 1000);
  gather();
  return box;
}
