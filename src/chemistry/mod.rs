//! Molecules, and the values of their properties.

pub mod molecule;
pub mod quantity;
pub mod value;
