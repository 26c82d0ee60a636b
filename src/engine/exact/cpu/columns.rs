//! Splits a row-major matrix into blocks of columns, which different threads can write.

use std::marker::PhantomData;

/// The sole access to some neighbouring columns of a matrix.
pub struct ColumnsMut<'a> {
    /// The block's first column in the first row.
    start: *mut f32,
    width: usize,
    row_count: usize,
    row_stride: usize,
    matrix: PhantomData<&'a mut [f32]>,
}

// SAFETY: it stands for one `&mut [f32]` a row, and those can be sent.
unsafe impl Send for ColumnsMut<'_> {}

impl<'a> ColumnsMut<'a> {
    /// All the columns of a matrix whose rows have this width.
    pub fn all(matrix: &'a mut [f32], width: usize) -> Self {
        Self {
            start: matrix.as_mut_ptr(),
            width,
            row_count: matrix.len() / width,
            row_stride: width,
            matrix: PhantomData,
        }
    }

    /// Gives up the first `width` columns, or all that are left if they are fewer.
    pub fn split_off_front(&mut self, width: usize) -> Self {
        let width = width.min(self.width);
        let front = Self { width, ..*self };
        self.start = self.start.wrapping_add(width);
        self.width -= width;
        front
    }

    #[inline(always)]
    pub fn row(&mut self, row: usize) -> &mut [f32] {
        assert!(row < self.row_count);
        // SAFETY: the row and the columns lie within the matrix that `all` borrowed. No other block
        // has these columns, since `split_off_front` gives up those that it hands out.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(row * self.row_stride), self.width) }
    }
}

#[cfg(test)]
mod tests {
    use super::ColumnsMut;

    #[test]
    fn blocks_cover_their_own_columns() {
        let mut matrix = [0.0; 6];
        let mut rest = ColumnsMut::all(&mut matrix, 3);
        let mut first = rest.split_off_front(2);
        let mut second = rest.split_off_front(2);
        first.row(0).fill(1.0);
        second.row(1).fill(2.0);
        assert_eq!(matrix, [1.0, 1.0, 0.0, 0.0, 0.0, 2.0]);
    }

    #[test]
    #[should_panic(expected = "row < self.row_count")]
    fn a_row_past_the_end_is_refused() {
        ColumnsMut::all(&mut [0.0; 6], 3).row(2);
    }
}
