//! The live page, its status, its metrics and, if that was asked for, the alarms' evidence.

use std::convert::Infallible;
use std::io;
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::header::{ALLOW, CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use prometheus_client::encoding::prometheus_text;
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::connections::{self, Served};
use super::{Latest, metrics};
use crate::status::Snapshot;
use crate::{evidence, pages};

/// The most that a request may take, in time and in bytes.
const REQUEST: (Duration, usize) = (Duration::from_secs(10), 16 << 10);
/// The most that a connection may last. It gets one answer.
const CONNECTION: Duration = Duration::from_secs(30);
const TEXT: &str = "text/plain; charset=utf-8";

static PAGE: LazyLock<String> = LazyLock::new(pages::live);

pub async fn serve(listener: TcpListener, latest: Latest) -> io::Result<()> {
    connections::accept(listener, |stream, served| converse(stream, served, latest.clone())).await
}

async fn converse(stream: TcpStream, served: Served, latest: Latest) {
    let service = service_fn(move |request: Request<Incoming>| {
        let snapshot = latest.borrow().clone();
        served.note();
        async move { Ok::<_, Infallible>(respond(request.method(), request.uri().path(), &snapshot).await) }
    });
    let mut server = http1::Builder::new();
    server.timer(TokioTimer::new()).header_read_timeout(REQUEST.0).max_buf_size(REQUEST.1);
    server.keep_alive(false).half_close(true);
    // What goes wrong with one client is nothing that the operator could mend.
    let _ = timeout(CONNECTION, server.serve_connection(TokioIo::new(stream), service)).await;
}

async fn respond(method: &Method, path: &str, snapshot: &Snapshot) -> Response<Full<Bytes>> {
    let (status, (kind, body)) = match *method {
        Method::GET | Method::HEAD => match find(path, snapshot).await {
            Some(found) => (StatusCode::OK, found),
            None => (StatusCode::NOT_FOUND, (TEXT, "There are only /, /status.json and /metrics.\n".into())),
        },
        _ => (StatusCode::METHOD_NOT_ALLOWED, (TEXT, "This server only reads.\n".into())),
    };
    let headers = [
        (CONTENT_TYPE, kind),
        (ALLOW, "GET, HEAD"),
        (CACHE_CONTROL, "no-store"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CONTENT_SECURITY_POLICY, pages::LIVE_POLICY),
    ];
    let response =
        headers.into_iter().fold(Response::builder(), |response, (name, value)| response.header(name, value));
    response.status(status).body(Full::new(body)).expect("the headers are constants")
}

/// The type and the content of what is at `path`.
async fn find(path: &str, snapshot: &Snapshot) -> Option<(&'static str, Bytes)> {
    Some(match path {
        "/" => ("text/html; charset=utf-8", PAGE.as_bytes().into()),
        "/status.json" => ("application/json", serde_json::to_vec(snapshot).ok()?.into()),
        "/metrics" => (prometheus_text::CONTENT_TYPE, metrics::encode(snapshot).into()),
        _ => {
            let file = evidence_at(path, snapshot)?;
            let (kind, bytes) = tokio::task::spawn_blocking(move || evidence::read(&file)).await.ok()??;
            (kind, bytes.into())
        }
    })
}

/// Only a file that an alarm names is opened, so a request never becomes a path.
fn evidence_at(path: &str, snapshot: &Snapshot) -> Option<PathBuf> {
    let alarms = snapshot.alarms.iter().chain(&snapshot.recent);
    let mut listed = alarms.flat_map(|status| [&status.alarm.picture, &status.alarm.audio]).flatten();
    let name = listed.find(|listed| path.strip_prefix('/') == listed.to_str())?.file_name()?;
    Some(snapshot.station.evidence.as_ref()?.join(name))
}
