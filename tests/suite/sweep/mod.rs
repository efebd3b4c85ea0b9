//! The sweep's rules and promises.

mod hosted;
mod simulation;

mod board;
mod conventions;
mod costs;
mod dispatch;
mod existing;
mod in_memory;
mod locks;
mod on_disk;
mod output;
mod project;
mod records;
mod services;
mod stored;
mod story;
mod tags;
mod teams;
mod verdicts;
