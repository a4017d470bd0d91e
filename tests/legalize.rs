//! Calls, branches and affine maps keep their meaning on the way in.
