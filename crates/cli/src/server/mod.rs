//! The page for playing in a browser. The server keeps no game: each request carries its own, and
//! is checked against the rules.

mod connections;
mod guard;

use std::net::TcpListener;
use std::sync::Arc;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use nutcracker_api::Request;
use nutcracker_engine::{Error, ErrorKind, Result};
use serde_json::{Map, Value, json};
use tokio::sync::Semaphore;

/// Searches run one at a time, and this many may run or wait.
const MOST_SEARCHES: usize = 4;

/// An [`Api`](nutcracker_api::Api) of any game.
pub type Answerer = Box<dyn Fn(&str, &Request) -> Result<Value> + Send + Sync>;

struct Shared {
    api: Answerer,
    searches: Arc<Semaphore>,
}

fn refusal(status: StatusCode, message: impl std::fmt::Display) -> Response {
    (status, Json(json!({ "error": message.to_string() }))).into_response()
}

async fn answer(work: impl FnOnce() -> Result<Value> + Send + 'static) -> Response {
    match tokio::task::spawn_blocking(work)
        .await
        .unwrap_or_else(|cause| Err(Error::failure(cause)))
    {
        Ok(fields) => Json(fields).into_response(),
        Err(error) => {
            let is_own = error.kind() == ErrorKind::Failure;
            let status = if is_own {
                StatusCode::INTERNAL_SERVER_ERROR
            } else {
                StatusCode::BAD_REQUEST
            };
            (status, Json(error.to_json())).into_response()
        }
    }
}

async fn search(
    shared: Arc<Shared>,
    method: &'static str,
    request: Map<String, Value>,
) -> Response {
    let Ok(place) = shared.searches.clone().try_acquire_owned() else {
        return refusal(
            StatusCode::TOO_MANY_REQUESTS,
            "the bot is busy with other games; try again",
        );
    };
    answer(move || {
        // The place is held until the search ends, even if the browser has gone.
        let _place = place;
        (shared.api)(method, &Request::read(method, request)?)
    })
    .await
}

/// Serves until the program ends. `names` are the host names to answer to, beside `localhost` and
/// addresses.
pub fn serve(listener: TcpListener, api: Answerer, names: Vec<String>) -> Result<()> {
    let setup = async |State(shared): State<Arc<Shared>>| {
        answer(move || (shared.api)("setup", &Request::default())).await
    };
    let mut router = Router::new().route("/api/setup", get(setup));
    for method in ["state", "load"] {
        let handler = async move |State(shared): State<Arc<Shared>>, Json(request)| {
            answer(move || (shared.api)(method, &Request::read(method, request)?)).await
        };
        router = router.route(&format!("/api/{method}"), post(handler));
    }
    for method in ["think", "analyze"] {
        let handler =
            async move |State(shared), Json(request)| search(shared, method, request).await;
        router = router.route(&format!("/api/{method}"), post(handler));
    }
    for &(name, content) in [("", nutcracker_web::INDEX)]
        .iter()
        .chain(nutcracker_web::PAGE)
        .chain(nutcracker_web::MODULE)
    {
        let kind = match name.rsplit('.').next() {
            Some("js") => "text/javascript; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            _ => "text/html; charset=utf-8",
        };
        router = router.route(
            &format!("/{name}"),
            get(async move || ([(header::CONTENT_TYPE, kind)], content)),
        );
    }
    let router = router
        .layer(middleware::from_fn_with_state(
            Arc::new(names),
            guard::guard,
        ))
        .with_state(Arc::new(Shared {
            api,
            searches: Arc::new(Semaphore::new(MOST_SEARCHES)),
        }));
    let run = || -> std::io::Result<()> {
        listener.set_nonblocking(true)?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(2 * MOST_SEARCHES)
            .build()?;
        runtime.block_on(async {
            connections::serve(tokio::net::TcpListener::from_std(listener)?, router).await
        })
    };
    run().map_err(|cause| Error::failure(format!("the server failed: {cause}")))
}
