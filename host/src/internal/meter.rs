//! Records the tokens that no reply accounts for. They are summed in memory and committed in groups,
//! so that a proxied call does not wait for the disk.

use std::{collections::HashMap, sync::Arc, time::Duration};

use ax_models::{ModelId, Models, Request};
use ax_protocol::{Code, Failure, Stop, TurnId, Usage};
use ax_store::{Step, Store};
use futures::StreamExt;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::random;

/// The least time between two commits, and so about the most usage that a crash can lose.
const GROUP: Duration = Duration::from_millis(10);
const RETRY: Duration = Duration::from_secs(1);

pub(crate) struct Meter {
    store: Store,
    pending: Mutex<HashMap<(TurnId, String), Usage>>,
    /// Steps that are being written, or whose write failed. They keep their ids, so none counts twice.
    writing: tokio::sync::Mutex<Vec<(TurnId, Step)>>,
    added: Notify,
}

impl Meter {
    pub(crate) fn start(store: Store) -> Arc<Self> {
        let meter =
            Arc::new(Self { store, pending: Mutex::default(), writing: Vec::new().into(), added: Notify::new() });
        let writer = meter.clone();
        tokio::spawn(async move {
            loop {
                writer.added.notified().await;
                while !writer.flush().await {
                    tokio::time::sleep(RETRY).await;
                }
                tokio::time::sleep(GROUP).await;
            }
        });
        meter
    }

    /// Stores all that has been added so far. Returns whether that worked.
    pub(crate) async fn flush(&self) -> bool {
        let mut steps = self.writing.lock().await;
        let pending = std::mem::take(&mut *self.pending.lock());
        steps.extend(
            pending.into_iter().map(|((turn, model), usage)| (turn, Step::Spend { id: random::id(), model, usage })),
        );
        if steps.is_empty() {
            return true;
        }
        let stored = self.store.record_late(&steps).await;
        stored.map(|()| steps.clear()).inspect_err(|error| tracing::warn!("recording usage: {error}")).is_ok()
    }

    pub(crate) fn tab(self: &Arc<Self>, turn: &TurnId) -> Tab {
        Tab { meter: self.clone(), turn: turn.clone(), model: String::new(), usage: Usage::default() }
    }
}

/// What a call has used so far. It is charged when dropped, so also when the call is cut short.
pub(crate) struct Tab {
    meter: Arc<Meter>,
    turn: TurnId,
    pub(super) model: String,
    pub(super) usage: Usage,
}

impl Tab {
    pub(super) fn charge(&mut self) {
        let usage = std::mem::take(&mut self.usage);
        if usage != Usage::default() {
            let mut pending = self.meter.pending.lock();
            let total = pending.entry((self.turn.clone(), self.model.clone())).or_default();
            *total = *total + usage;
            self.meter.added.notify_one();
        }
    }

    /// The text of a call that ax makes for its own ends, such as a summary.
    pub(crate) async fn ask(
        mut self,
        models: &Models,
        chain: &[ModelId],
        request: &Request,
    ) -> Result<String, Failure> {
        let mut events = std::pin::pin!(models.stream(chain, request));
        while let Some(event) = events.next().await {
            self.follow(&event);
            if let ax_models::Event::Done(reply) = event {
                let reply = reply?;
                let declined = || Code::ProviderRejected.because(format!("{} declined to write it", reply.model));
                return if reply.stop == Stop::Refusal { Err(declined()) } else { Ok(reply.text()) };
            }
        }
        Err(Code::Internal.because("the model call ended without an outcome"))
    }

    /// Follows a chain of attempts. Only the tokens of the last are left on the tab.
    pub(super) fn follow(&mut self, event: &ax_models::Event) {
        match event {
            ax_models::Event::Spent { model, usage } => (self.model, self.usage) = (model.clone(), *usage),
            ax_models::Event::Abandoned => self.charge(),
            _ => {}
        }
    }
}

impl Drop for Tab {
    fn drop(&mut self) {
        self.charge();
    }
}
