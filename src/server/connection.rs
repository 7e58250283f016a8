//! A caller's connection, and the limit on those that have shown no credential.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use crate::memory::{Charge, MemoryBudget};

pub const MAX_UNAUTHENTICATED: usize = 1024;
/// TLS and HTTP buffers.
const CONNECTION_BYTES: usize = 32 << 10;

tokio::task_local! {
    /// Cancelling it resets the current request's HTTP/2 stream, or closes its HTTP/1.1 connection. That frees a response
    /// which the caller does not read, and which hyper would otherwise keep for as long as the connection lasts.
    pub static ABORT: CancellationToken;
}

/// A new connection is never refused, since it may be the hub's or the kubelet's. Past the limit, the address with the
/// most connections loses its oldest.
#[derive(Default)]
pub struct UnauthenticatedConnections {
    next_id: AtomicU64,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    count: usize,
    by_address: HashMap<IpAddr, BTreeMap<u64, (Instant, CancellationToken)>>,
}

pub struct Connection {
    unauthenticated: Arc<UnauthenticatedConnections>,
    address: IpAddr,
    id: u64,
    pub close: CancellationToken,
    /// Set once the connection has an owner. The hub's is charged to nobody.
    memory: OnceLock<Option<Charge>>,
}

impl UnauthenticatedConnections {
    pub(super) fn add(self: &Arc<Self>, address: IpAddr) -> Connection {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let close = CancellationToken::new();
        let mut table = self.table();
        if table.count >= MAX_UNAUTHENTICATED {
            let oldest =
                table.by_address.iter().filter_map(|(address, all)| Some((all.len(), *all.keys().next()?, *address)));
            if let Some((_, id, address)) = oldest.max_by_key(|(count, id, _)| (*count, std::cmp::Reverse(*id))) {
                table.remove(address, id).inspect(CancellationToken::cancel);
            }
        }

        table.by_address.entry(address).or_default().insert(id, (Instant::now(), close.clone()));
        table.count += 1;
        Connection { unauthenticated: self.clone(), address, id, close, memory: OnceLock::new() }
    }

    pub(super) fn count(&self) -> usize {
        self.table().count
    }

    pub(super) fn close_all_older_than(&self, age: Duration) {
        let table = self.table();
        let connections = table.by_address.values().flat_map(BTreeMap::values);
        connections.filter(|(opened, _)| opened.elapsed() > age).for_each(|(_, close)| close.cancel());
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Table {
    fn remove(&mut self, address: IpAddr, id: u64) -> Option<CancellationToken> {
        let of_address = self.by_address.get_mut(&address)?;
        let (_, close) = of_address.remove(&id)?;
        if of_address.is_empty() {
            self.by_address.remove(&address);
        }
        self.count -= 1;
        Some(close)
    }
}

impl Connection {
    pub(super) fn assign_to_hub(&self) {
        if self.memory.get().is_none() {
            self.assign(None);
        }
    }

    /// Charges the connection to its first user. If her share is spent, it goes on counting as unauthenticated.
    pub(super) fn assign_to_user(&self, user: &str, budget: &Arc<MemoryBudget>) {
        if self.memory.get().is_none() {
            let account = budget.open_account(user, self.close.clone());
            if let Ok(_reservation) = account.try_reserve(CONNECTION_BYTES) {
                self.assign(Some(account.charge(CONNECTION_BYTES)));
            }
        }
    }

    fn assign(&self, memory: Option<Charge>) {
        let _ = self.memory.set(memory);
        self.unauthenticated.table().remove(self.address, self.id);
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.unauthenticated.table().remove(self.address, self.id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_from_one_address_closes_only_its_own_oldest_connections() {
        let table = Arc::new(UnauthenticatedConnections::default());
        let other = table.add([192, 0, 2, 1].into());
        let known = table.add([192, 0, 2, 2].into());
        known.assign_to_hub();
        let flood: Vec<_> = (0..MAX_UNAUTHENTICATED + 9).map(|_| table.add([192, 0, 2, 2].into())).collect();

        assert_eq!(flood.iter().position(|connection| !connection.close.is_cancelled()), Some(10));
        assert!(!other.close.is_cancelled() && !known.close.is_cancelled());
        assert_eq!(table.count(), MAX_UNAUTHENTICATED);
        drop(flood);
        assert_eq!(table.count(), 1);
    }
}
