//! Counts each client's failed sign-ins, at this replica.

use std::{
    collections::{HashMap, HashSet},
    net::{IpAddr, Ipv6Addr},
    time::Duration,
};

use axum::http::HeaderValue;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::Visitor;

const WINDOW: Duration = Duration::from_secs(60);
/// Beyond these, clients that are not known yet count as having failed too often.
const MAX_CLIENTS: usize = 10_000;

type Client = Option<IpAddr>;

pub(crate) struct Failures {
    limit: u32,
    state: Mutex<State>,
}

struct State {
    since: Instant,
    counts: HashMap<Client, u32>,
    /// Those that have shown the admin token. Behind a proxy many have one address, so whom it spoke for counts too.
    admins: HashSet<(Client, Option<HeaderValue>)>,
}

/// One machine has a whole IPv6 network to choose from.
fn client(address: Option<IpAddr>) -> Client {
    address.map(|address| match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    })
}

impl Failures {
    pub(crate) fn new(limit: u32) -> Self {
        Self { limit, state: State { since: Instant::now(), counts: HashMap::new(), admins: HashSet::new() }.into() }
    }

    /// Fails, with the time to wait, if the client had reached the limit already.
    pub(super) fn count(&self, address: Option<IpAddr>) -> Result<(), Duration> {
        let (mut state, client) = (self.state.lock(), client(address));
        if state.is_limited(client, self.limit) {
            return Err(WINDOW.saturating_sub(state.since.elapsed()));
        }
        if state.counts.is_empty() {
            state.since = Instant::now();
        }
        *state.counts.entry(client).or_default() += 1;
        Ok(())
    }

    /// For a client that has shown the admin token.
    pub(super) fn admits_admin(&self, visitor: Visitor<'_>) -> bool {
        let (mut state, client) = (self.state.lock(), client(visitor.address));
        let known_as = (client, visitor.headers.get_all("x-forwarded-for").iter().next_back().cloned());
        if !state.is_limited(client, self.limit) {
            if state.admins.len() >= MAX_CLIENTS {
                state.admins.clear();
            }
            state.admins.insert(known_as.clone());
        }
        state.admins.contains(&known_as)
    }
}

impl State {
    fn is_limited(&mut self, client: Client, limit: u32) -> bool {
        if self.since.elapsed() >= WINDOW {
            self.counts.clear();
        }
        self.counts.get(&client).map_or(self.counts.len() >= MAX_CLIENTS, |&count| count >= limit)
    }
}
