//! Strided tensors, views, pools, devices and tensor files.
