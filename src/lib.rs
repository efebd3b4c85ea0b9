//! sweepboard turns a kanban board into the state machine for a team of coding agents.
//!
//! The interface that users rely on is the command line, the config and the board. This library may change freely.

pub mod agent;
pub mod alerts;
pub mod board;
pub mod cli;
pub mod config;
pub mod error;
pub mod forecast;
pub mod intake;
pub mod model;
pub mod planner;
pub mod protocol;
mod spread;
pub mod steer;
pub mod sweep;
pub mod watch;
pub mod web;
pub mod worker;
