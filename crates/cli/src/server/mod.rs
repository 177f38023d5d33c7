//! The HTTP server for playing in a browser: the page's files, and the API under `/api`.
//!
//! The server keeps no game. Each request carries its own, which is checked against the rules.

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
use nutcracker_web::Page;
use serde_json::{Map, Value, json};
use tokio::sync::Semaphore;

/// Searches run one at a time, and this many may run or wait.
const MOST_SEARCHES: usize = 4;

/// An [`Api`](nutcracker_api::Api) without the type of its game: it answers a method and a request.
pub type Answerer = Box<dyn Fn(&str, &Request) -> Result<Value> + Send + Sync>;

struct Shared {
    api: Answerer,
    searches: Arc<Semaphore>,
}

fn refusal(status: StatusCode, message: impl std::fmt::Display) -> Response {
    (status, Json(json!({ "error": message.to_string() }))).into_response()
}

/// Runs `work` on a thread that may block, and turns its result into a response.
async fn answer(work: impl FnOnce() -> Result<Value> + Send + 'static) -> Response {
    let result = match tokio::task::spawn_blocking(work).await {
        Ok(result) => result,
        Err(panic) => Err(Error::failure(panic)),
    };
    match result {
        Ok(fields) => Json(fields).into_response(),
        Err(error) => {
            let status = match error.kind() {
                ErrorKind::Failure => StatusCode::INTERNAL_SERVER_ERROR,
                _ => StatusCode::BAD_REQUEST,
            };
            (status, Json(error.to_json())).into_response()
        }
    }
}

/// Answers a request that searches, unless too many do already.
async fn search(
    shared: Arc<Shared>,
    method: &'static str,
    request: Map<String, Value>,
) -> Response {
    let Ok(permit) = shared.searches.clone().try_acquire_owned() else {
        let reason = "the bot is busy with other games; try again";
        return refusal(StatusCode::TOO_MANY_REQUESTS, reason);
    };
    answer(move || {
        // The permit is held until the search ends, even if the browser has gone.
        let _permit = permit;
        (shared.api)(method, &Request::read(method, request)?)
    })
    .await
}

fn api_routes() -> Router<Arc<Shared>> {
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
    router
}

/// The page's files, and those of the module that it imports.
fn file_routes(mut files: Page) -> Router<Arc<Shared>> {
    files.extend(
        nutcracker_web::MODULE
            .iter()
            .map(|&(name, text)| (name, text.into())),
    );
    let mut router = Router::new();
    for (name, content) in files {
        let path = if name == nutcracker_web::INDEX {
            ""
        } else {
            name
        };
        let content_type = match name.rsplit('.').next() {
            Some("js") => "text/javascript; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            _ => "text/html; charset=utf-8",
        };
        let handler = move || async move { ([(header::CONTENT_TYPE, content_type)], content) };
        router = router.route(&format!("/{path}"), get(handler));
    }
    router
}

/// Serves until the program ends. `allowed_names` are the host names to answer to, beside
/// `localhost` and addresses.
pub fn serve(
    listener: TcpListener,
    page: Page,
    api: Answerer,
    allowed_names: Vec<String>,
) -> Result<()> {
    let guard = middleware::from_fn_with_state(Arc::new(allowed_names), guard::guard);
    let shared = Shared {
        api,
        searches: Arc::new(Semaphore::new(MOST_SEARCHES)),
    };
    let routes = api_routes().merge(file_routes(page));
    let router = routes.layer(guard).with_state(Arc::new(shared));
    run(listener, router).map_err(|cause| Error::failure(format!("the server failed: {cause}")))
}

fn run(listener: TcpListener, router: Router) -> std::io::Result<()> {
    listener.set_nonblocking(true)?;
    // Searches can take only half of these threads, so the other requests never wait for them.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(2 * MOST_SEARCHES)
        .build()?;
    runtime.block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        connections::serve(listener, router).await
    })
}
