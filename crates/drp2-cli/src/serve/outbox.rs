//! Standard output on a thread of its own. A client may write a long stream before it reads any
//! reply, and a server that blocked on the full pipe would leave each waiting for the other.

use std::{
    io::{self, Write},
    sync::Arc,
    thread::{self, JoinHandle},
};

use parking_lot::{Condvar, Mutex};

/// With this much unread, the server waits for its client.
const BACKLOG_BYTES: usize = 256 << 20;

#[derive(Default)]
struct Backlog {
    bytes: Vec<u8>,
    /// Set by whichever side ends first.
    is_closed: bool,
}

#[derive(Default)]
struct Shared {
    backlog: Mutex<Backlog>,
    changed: Condvar,
}

impl Shared {
    fn close(&self) {
        self.backlog.lock().is_closed = true;
        self.changed.notify_all();
    }

    fn deliver(&self, mut output: impl Write) -> io::Result<()> {
        loop {
            let mut backlog = self.backlog.lock();
            self.changed.wait_while(&mut backlog, |b| b.bytes.is_empty() && !b.is_closed);
            let bytes = std::mem::take(&mut backlog.bytes);
            drop(backlog);
            if bytes.is_empty() {
                return Ok(());
            }
            self.changed.notify_all();
            output.write_all(&bytes)?;
            output.flush()?;
        }
    }
}

pub(super) struct Outbox {
    shared: Arc<Shared>,
    courier: JoinHandle<io::Result<()>>,
}

impl Outbox {
    pub(super) fn new() -> Self {
        let shared = Arc::new(Shared::default());
        let theirs = shared.clone();
        let courier = thread::spawn(move || {
            let delivered = theirs.deliver(io::stdout());
            theirs.close();
            delivered
        });
        Self { shared, courier }
    }

    /// Takes the bytes. False once they can no longer be delivered.
    pub(super) fn post(&self, bytes: &mut Vec<u8>) -> bool {
        let Shared { backlog, changed } = &*self.shared;
        let mut backlog = backlog.lock();
        if !bytes.is_empty() {
            changed.wait_while(&mut backlog, |b| b.bytes.len() > BACKLOG_BYTES && !b.is_closed);
            backlog.bytes.append(bytes);
            changed.notify_all();
        }
        !backlog.is_closed
    }

    /// Waits until all that was posted has been written.
    pub(super) fn close(self) -> io::Result<()> {
        self.shared.close();
        self.courier.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}
