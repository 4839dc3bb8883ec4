//! A frame graph on `drp2::Device`.
