//! Molecules, and the values of their properties: numbers with units, and classes.

pub mod classes;
pub mod depiction;
pub mod descriptors;
pub mod molecule;
pub mod quantity;
pub mod similarity;
pub mod structure;
pub mod units;
pub mod value;
