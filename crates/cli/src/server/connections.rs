//! Accepts connections, and closes those that stall, so that they cannot use up the server's file
//! descriptors.

use std::time::Duration;

use axum::Router;
use axum::body::{self, Body};
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;

const MOST_REQUEST_BYTES: usize = 256 << 10;
/// For the head of the next request, and again for its body.
const READ_TIMEOUT: Duration = Duration::from_secs(5);
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

pub async fn serve(listener: TcpListener, router: Router) -> ! {
    let service = TowerToHyperService::new(router.layer(middleware::from_fn(read_body)));
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Most likely there is no file descriptor left, until an idle connection times out.
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new())
            .header_read_timeout(READ_TIMEOUT);
        tokio::spawn(http.serve_connection(TokioIo::new(stream), service.clone()));
    }
}

/// Reads the whole body before a handler runs, with a limit on its size and on the time.
async fn read_body(request: Request, next: Next) -> Response {
    let (head, body) = request.into_parts();
    match tokio::time::timeout(READ_TIMEOUT, body::to_bytes(body, MOST_REQUEST_BYTES)).await {
        Ok(Ok(bytes)) => next.run(Request::from_parts(head, Body::from(bytes))).await,
        Ok(Err(_)) => StatusCode::PAYLOAD_TOO_LARGE.into_response(),
        Err(_) => StatusCode::REQUEST_TIMEOUT.into_response(),
    }
}
