"""Where trusted answers come from: warehouses and metrics."""
