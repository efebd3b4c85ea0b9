//! Workers, with scripted agents and real git.

mod demo;
pub mod harness;
mod hosted;
mod landing;
mod leaks;
mod limits;
mod running;
mod stages;
mod stopping;
mod submodules;
