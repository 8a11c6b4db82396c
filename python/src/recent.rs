//! Keeping a thread's last few plans, since picking kernels takes longer than a small array does.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use pyo3::PyResult;

const KEPT: usize = 32;

pub struct Recent<Key, Plan>(RefCell<VecDeque<(Key, Rc<Plan>)>>);

impl<Key: PartialEq, Plan> Recent<Key, Plan> {
    pub const fn new() -> Self {
        Self(RefCell::new(VecDeque::new()))
    }

    /// The plan for `key`, which `make` makes if it is not kept. `make` must not run Python code.
    #[inline]
    pub fn get(&self, key: Key, make: impl FnOnce() -> PyResult<Plan>) -> PyResult<Rc<Plan>> {
        let mut plans = self.0.borrow_mut();
        match plans.iter().position(|(own, _)| *own == key) {
            Some(0) => {}
            Some(index) => plans.remove(index).into_iter().for_each(|entry| plans.push_front(entry)),
            None => {
                plans.truncate(KEPT - 1);
                plans.push_front((key, Rc::new(make()?)));
            }
        }
        Ok(plans[0].1.clone())
    }
}
