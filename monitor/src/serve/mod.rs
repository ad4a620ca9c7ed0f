//! The web server, the Modbus server and the socket for commands.
//!
//! Each has a thread of its own. Those on a network only read the latest [`Snapshot`], so no client can hold up a
//! window, or change anything.

mod connections;
mod http;
mod metrics;
mod modbus;
mod registers;
mod socket;

use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

pub use socket::Command;
use tokio::sync::watch;

use crate::error::ensure;
use crate::notices::Notices;
use crate::settings::Address;
use crate::status::Snapshot;
use crate::task::Task;
use crate::{Error, Result, Settings};

/// A server's view of the machine.
type Latest = watch::Receiver<Arc<Snapshot>>;

pub struct Servers {
    latest: Option<watch::Sender<Arc<Snapshot>>>,
    web: Option<(Address, Task)>,
    modbus: Option<(Address, Task)>,
    control: Option<(PathBuf, Task)>,
    commands: (Sender<Command>, Receiver<Command>),
}

/// What settings ask for, with a bound listener for each port that is not being served yet.
pub struct Ports {
    web: Option<(Address, Option<TcpListener>)>,
    modbus: Option<(Address, Option<TcpListener>)>,
    control: Option<PathBuf>,
    /// Whether the settings name a port that a replay is not served on.
    are_withheld: bool,
}

impl Default for Servers {
    fn default() -> Self {
        Self { latest: None, web: None, modbus: None, control: None, commands: channel() }
    }
}

impl Servers {
    /// Claims the ports of `settings`, while the servers that run go on.
    pub fn bind(&self, settings: &Settings, is_replay: bool) -> Result<Ports> {
        ensure!(settings.web.listen.is_some() || !settings.web.evidence, "serving evidence needs --listen PORT");
        let bind = |wanted: Option<Address>, running: &Option<(Address, Task)>| {
            let Some(address) = wanted else { return Ok(None) };
            let is_new = running.as_ref().is_none_or(|(old, _)| *old != address);
            let listener = is_new.then(|| TcpListener::bind(address.0)).transpose();
            let refusal = |error| Error::Invalid(format!("cannot listen on {}: {error}", address.0));
            listener.map(|listener| Some((address, listener))).map_err(refusal)
        };
        // Prometheus and SCADA would take a recording for the machine.
        let Settings { web, modbus, .. } = settings;
        let asked = [(web.listen, web.serve_replays), (modbus.listen, modbus.serve_replays)];
        let [web, modbus] = asked.map(|(address, even_replays)| address.filter(|_| even_replays || !is_replay));
        let are_withheld = [web, modbus] != asked.map(|(address, _)| address);
        let control = settings.control_folder();
        Ok(Ports { web: bind(web, &self.web)?, modbus: bind(modbus, &self.modbus)?, control, are_withheld })
    }

    /// Serves `ports`, and no others. The calling thread is unparked whenever a command comes.
    pub fn start(&mut self, ports: Ports, snapshot: Snapshot, notices: &Notices) -> Result<()> {
        if ports.are_withheld {
            notices.tell("this is a replay, so the settings' ports stay shut; --listen and --modbus open them".into());
        }
        self.publish(snapshot);
        let latest = self.latest.as_ref().expect("a snapshot has just been published");
        let announce = |what: &str, listener: &TcpListener| {
            listener.local_addr().map(|address| notices.tell(format!("{what}{address}")))
        };
        self.web.take_if(|_| !matches!(ports.web, Some((_, None))));
        if let Some((address, Some(listener))) = ports.web {
            announce("the live page is at http://", &listener)?;
            self.web = Some((address, Task::start("web", http::serve(listener, latest.subscribe()))?));
        }
        self.modbus.take_if(|_| !matches!(ports.modbus, Some((_, None))));
        if let Some((address, Some(listener))) = ports.modbus {
            announce("Modbus TCP is served at ", &listener)?;
            self.modbus = Some((address, Task::start("modbus", modbus::serve(listener, latest.subscribe()))?));
        }
        self.control.take_if(|(old, _)| Some(&*old) != ports.control.as_ref());
        if let Some(folder) = ports.control.filter(|_| self.control.is_none()) {
            let serve = socket::serve(folder.clone(), self.commands.0.clone(), notices.clone());
            self.control = Some((folder, Task::start("control", serve)?));
        }
        Ok(())
    }

    pub fn are_on_a_network(&self) -> bool {
        self.web.is_some() || self.modbus.is_some()
    }

    pub fn publish(&mut self, snapshot: Snapshot) {
        let snapshot = Arc::new(snapshot);
        self.latest.get_or_insert_with(|| watch::Sender::new(Arc::clone(&snapshot))).send_replace(snapshot);
    }

    /// The next command whose sender still waits for the answer.
    pub fn command(&self) -> Option<Command> {
        self.commands.1.try_iter().find(|command| !command.reply.is_closed())
    }
}
