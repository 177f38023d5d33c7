//! Keeps other sites from using the server through a visitor's browser.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;

use super::refusal;

const CONTENT_SECURITY_POLICY: &str = "default-src 'self'; img-src 'self' data:; \
    frame-ancestors 'none'; base-uri 'none'; form-action 'self'";

/// Whether the `Host` header names this server.
///
/// Another site can point a name of its own at this machine, which is DNS rebinding, so a name must
/// be known. It cannot do that with an address, so a server that is open to the network takes any.
fn is_own_host(host: &str, allowed_names: &[String]) -> bool {
    if host.contains('@') {
        return false;
    }
    let Ok(authority) = host.parse::<Authority>() else {
        return false;
    };
    let name = authority.host();
    if let Ok(address) = name.trim_matches(['[', ']']).parse::<IpAddr>() {
        let is_open_to_network = !allowed_names.is_empty();
        return address.is_loopback() || is_open_to_network;
    }
    name.eq_ignore_ascii_case("localhost")
        || allowed_names
            .iter()
            .any(|allowed| allowed.eq_ignore_ascii_case(name))
}

/// Whether every `Origin` header, if there is any, is a page of this host.
fn is_same_origin(headers: &HeaderMap, host: &str) -> bool {
    let own_origins = [format!("http://{host}"), format!("https://{host}")];
    let mut origins = headers.get_all(header::ORIGIN).iter();
    origins.all(|origin| own_origins.iter().any(|own| origin == own))
}

/// Refuses requests for other hosts and from other sites, and adds the security headers.
pub async fn guard(
    State(allowed_names): State<Arc<Vec<String>>>,
    request: Request,
    next: Next,
) -> Response {
    let host = request
        .headers()
        .get(header::HOST)
        .and_then(|host| host.to_str().ok())
        .unwrap_or_default();
    if !is_own_host(host, &allowed_names) {
        let reason = "this server does not answer to that host name; see --allow-host";
        return refusal(StatusCode::FORBIDDEN, reason);
    }
    if !is_same_origin(request.headers(), host) {
        return refusal(
            StatusCode::FORBIDDEN,
            "requests from other sites are refused",
        );
    }

    let mut response = next.run(request).await;
    let headers = [
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    response
        .headers_mut()
        .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
