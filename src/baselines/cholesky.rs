//! Solves a system whose matrix is symmetric and positive definite. A library's kernels would add
//! in another order on another CPU.

/// The lower triangle, row after row.
pub struct Cholesky(Vec<Vec<f64>>);

impl Cholesky {
    /// `entry` is asked only for a column up to its row.
    pub fn new(size: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let mut factor = Self(Vec::new());
        for row in 0..size {
            let mut values = factor.substitute_forward((0..row).map(|column| entry(row, column)));
            values.push((entry(row, row) - dot(&values, &values)).sqrt());
            factor.0.push(values);
        }
        factor
    }

    pub fn solve(&self, right_side: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut solution = self.substitute_forward(right_side);
        for (index, row) in self.0.iter().enumerate().rev() {
            solution[index] /= row[index];
            let solved = solution[index];
            subtract_multiple(&mut solution[..index], solved, row);
        }
        solution
    }

    fn substitute_forward(&self, right_side: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut solution = Vec::with_capacity(self.0.len() + 1);
        for (index, (row, value)) in self.0.iter().zip(right_side).enumerate() {
            solution.push((value - dot(&row[..index], &solution)) / row[index]);
        }
        solution
    }
}

/// Eight running sums let the compiler use vectors without changing the order.
pub fn dot(first: &[f64], second: &[f64]) -> f64 {
    let (first_chunks, first_rest) = first.as_chunks::<8>();
    let (second_chunks, second_rest) = second.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for (first, second) in first_chunks.iter().zip(second_chunks) {
        for lane in 0..8 {
            sums[lane] += first[lane] * second[lane];
        }
    }
    let rest = first_rest.iter().zip(second_rest).map(|(a, b)| a * b);
    sums.into_iter().chain(rest).sum()
}

pub fn subtract_multiple(values: &mut [f64], factor: f64, others: &[f64]) {
    for (value, other) in values.iter_mut().zip(others) {
        *value -= factor * other;
    }
}
