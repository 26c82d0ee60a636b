//! `cargo remove` deletes the profile's lines for indirect dependencies, and no other test notices.

use crate::support::repository;
use std::fs;

/// Without these, the fallback takes minutes for a prompt or two, and ARM Linux does not compile.
const MATRIX_PRODUCTS: [&str; 4] = ["gemm", "gemm-common", "gemm-f16", "gemm-f32"];

#[test]
fn cargo_test_optimises_the_fallbacks_matrix_products() {
    let manifest = fs::read_to_string(repository().join("Cargo.toml")).unwrap();
    for package in MATRIX_PRODUCTS {
        let key = format!("\n{package}.opt-level = ");
        assert!(manifest.contains(&key), "Cargo.toml has lost {package}");
    }
}
