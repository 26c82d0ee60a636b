//! Refuses work that the machine has no room for.

use anyhow::{Result, ensure};

pub fn ensure_fits(needed_bytes: u64) -> Result<()> {
    let mut system = sysinfo::System::new()?;
    system.refresh_memory();
    let container_bytes = system
        .cgroup_limits()
        .map_or(u64::MAX, |limits| limits.total_memory);
    let installed_bytes = system.total_memory().min(container_bytes);
    let gib = |bytes: u64| bytes as f64 / f64::from(1 << 30);
    ensure!(
        needed_bytes <= installed_bytes,
        "this needs {:.1} GiB of memory, and the machine has {:.1} GiB. Use a larger machine, or a \
         smaller model",
        gib(needed_bytes),
        gib(installed_bytes)
    );
    Ok(())
}
