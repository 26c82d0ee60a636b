molrecall::main!();
