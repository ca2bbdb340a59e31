//! Carries out the host's orders, one turn at a time.

use std::pin::Pin;

use ax_protocol::{Order, TurnId};
use tokio::sync::mpsc;
use tracing::Instrument;

use crate::{ipc::Ipc, turn::Sandbox};

type Running<'a> = (TurnId, Pin<Box<dyn Future<Output = ()> + 'a>>);

/// Returns when the orders end. Dropping a turn's future is what stops it, commands included.
pub(crate) async fn serve(sandbox: &Sandbox<impl Ipc>, mut orders: mpsc::Receiver<Order>) {
    let mut running: Option<Running<'_>> = None;
    loop {
        let order = match &mut running {
            None => orders.recv().await,
            Some((_, turn)) => tokio::select! {
                order = orders.recv() => order,
                () = turn => {
                    running = None;
                    continue;
                }
            },
        };
        let is_running = |turn: &TurnId| running.as_ref().is_some_and(|(id, _)| id == turn);
        match order {
            None => return,
            Some(Order::Run(work)) if !is_running(&work.turn) => {
                let span = tracing::info_span!("turn", request_id = %work.turn);
                let id = work.turn.clone();
                running = Some((id, Box::pin(async move { sandbox.run(&work).await }.instrument(span))));
            }
            Some(Order::Stop(turn)) if is_running(&turn) => running = None,
            Some(Order::Save) => sandbox.files.start_saving(),
            Some(_) => {}
        }
    }
}
