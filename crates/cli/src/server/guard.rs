//! Keeps other sites from using the server through a visitor's browser.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;

const POLICY: &str = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'; form-action 'self'";

/// Another site can point a name of its own at this machine, but not an address.
fn is_own(host: &str, names: &[String]) -> bool {
    let Some(authority) = host
        .parse::<Authority>()
        .ok()
        .filter(|_| !host.contains('@'))
    else {
        return false;
    };
    let name = authority.host();
    let is_address = name.trim_matches(['[', ']']).parse::<IpAddr>();
    is_address.is_ok_and(|address| address.is_loopback() || !names.is_empty())
        || names
            .iter()
            .map(String::as_str)
            .chain(["localhost"])
            .any(|known| known.eq_ignore_ascii_case(name))
}

pub async fn guard(
    State(names): State<Arc<Vec<String>>>,
    request: Request,
    next: Next,
) -> Response {
    let host = request
        .headers()
        .get(header::HOST)
        .and_then(|host| host.to_str().ok())
        .unwrap_or_default();
    if !is_own(host, &names) {
        return super::refusal(
            StatusCode::FORBIDDEN,
            "this server does not answer to that host name; see --allow-host",
        );
    }
    let is_same = |origin: &HeaderValue| {
        ["http", "https"]
            .iter()
            .any(|scheme| origin == &format!("{scheme}://{host}"))
    };
    if !request
        .headers()
        .get_all(header::ORIGIN)
        .iter()
        .all(is_same)
    {
        return super::refusal(
            StatusCode::FORBIDDEN,
            "requests from other sites are refused",
        );
    }
    let mut response = next.run(request).await;
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    response
        .headers_mut()
        .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
