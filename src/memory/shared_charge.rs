//! One charge for what several tasks of a request collect, so that the limits apply to their sum.

use std::sync::{Arc, Mutex, PoisonError};

use super::Charge;
use crate::api::error::OverBudget;

/// All is released when the last handle is dropped.
pub struct SharedCharge {
    whole: Arc<Mutex<Charge>>,
    /// This handle's part.
    bytes: usize,
}

impl SharedCharge {
    pub fn new(whole: Charge) -> Self {
        Self { whole: Arc::new(Mutex::new(whole)), bytes: 0 }
    }

    pub fn another_part(&self) -> Self {
        Self { whole: self.whole.clone(), bytes: 0 }
    }

    /// As for a `Charge`, with the bytes of this part.
    pub fn try_grow_to(&mut self, bytes: usize) -> Result<(), OverBudget> {
        if bytes > self.bytes {
            let whole = &mut *self.whole.lock().unwrap_or_else(PoisonError::into_inner);
            whole.try_grow_to(whole.bytes + bytes - self.bytes)?;
            self.bytes = bytes;
        }
        Ok(())
    }
}
