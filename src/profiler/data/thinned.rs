//! A timeline of bounded length. When it fills up, time is divided into cells that grow wider as
//! needed. Each cell keeps only its largest sample and its last, so both peaks and the level after
//! them survive.

pub trait Point {
    fn time(&self) -> u64;
    fn weight(&self) -> (u64, u64);
}

#[derive(Clone)]
pub struct Thinned<T> {
    items: Vec<T>,
    most: usize,
    /// The width of a cell, or 0 while no sample has been dropped.
    cell: u64,
}

impl<T: Point> Thinned<T> {
    pub fn new(most: usize) -> Self {
        Self { items: Vec::new(), most, cell: 0 }
    }

    pub fn items(&self) -> &[T] {
        &self.items
    }

    pub fn is_thinned(&self) -> bool {
        self.cell > 0
    }

    /// Adds a sample. Samples must arrive in time order.
    pub fn push(&mut self, item: T) {
        if self.items.len() == self.most {
            while self.items.len() > self.most / 4 * 3 {
                self.cell = self.cell.saturating_mul(2).max(1024);
                std::mem::take(&mut self.items).into_iter().for_each(|item| self.enter(item));
            }
        }
        self.enter(item);
    }

    fn enter(&mut self, item: T) {
        if let Some(cell) = item.time().checked_div(self.cell) {
            let shares_cell = |other: &&T| other.time() / self.cell == cell;
            if self.items.iter().rev().take(2).filter(shares_cell).count() == 2 {
                self.items.pop();
            }
            self.items
                .pop_if(|peak| peak.time() / self.cell == cell && peak.weight() <= item.weight());
        }
        self.items.push(item);
    }
}
