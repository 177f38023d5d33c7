//! A connection to the server that reconnects by itself, with exponential backoff.

use std::time::{Duration, Instant};

use nutcracker_engine::{Error, Result};
use redis::{Client, Connection, ErrorKind, IntoConnectionInfo, RedisError, RedisResult};

use super::Notify;

const PASSWORD_VARIABLE: &str = "NUTCRACKER_BROKER_PASSWORD";
/// For connecting, and for each read and write. It also bounds how long Ctrl-C can take.
const TIMEOUT: Duration = Duration::from_millis(1500);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

pub struct Link {
    client: Client,
    connection: Option<Connection>,
    /// The host and the port. The URL is never shown, as it may hold a password.
    pub address: String,
    /// How long to wait after the next failure.
    pause: Duration,
    next_try: Instant,
    /// Why the server is out of reach, while it is.
    pub trouble: Option<String>,
    pub notify: Notify,
}

impl Link {
    pub fn new(url: &str, notify: Notify) -> Result<Link> {
        let malformed = |_| {
            Error::input(
                "--broker must look like redis://HOST, redis://HOST:PORT or rediss://HOST:PORT",
            )
        };
        let info = url.trim().into_connection_info().map_err(malformed)?;
        let mut settings = info
            .redis_settings()
            .clone()
            .set_protocol(redis::ProtocolVersion::RESP2);
        let password = std::env::var(PASSWORD_VARIABLE).unwrap_or_default();
        if settings.password().is_none() && !password.is_empty() {
            settings = settings.set_password(password);
        }
        let info = info.set_redis_settings(settings);
        let address = info.addr().to_string();
        let client = Client::open(info).map_err(malformed)?;
        Ok(Link {
            client,
            connection: None,
            address,
            pause: FIRST_PAUSE,
            next_try: Instant::now(),
            trouble: None,
            notify,
        })
    }

    fn connect(&self) -> RedisResult<Connection> {
        let connection = self.client.get_connection_with_timeout(TIMEOUT)?;
        connection.set_read_timeout(Some(TIMEOUT))?;
        connection.set_write_timeout(Some(TIMEOUT))?;
        Ok(connection)
    }

    /// Calls `talk` with a connection, and with whether that is a new one. Returns `None` while the
    /// server is out of reach. Only a refusal that waiting cannot end is an error.
    pub fn attempt<T>(
        &mut self,
        talk: impl FnOnce(&mut Connection, bool) -> RedisResult<T>,
    ) -> Result<Option<T>> {
        if self.connection.is_none() && Instant::now() < self.next_try {
            return Ok(None);
        }
        match self.connect_and_talk(talk) {
            Ok(answer) => {
                if self.trouble.take().is_some() {
                    (self.notify)(&format!("the server at {} is back", self.address));
                }
                self.pause = FIRST_PAUSE;
                Ok(Some(answer))
            }
            // Ctrl-C interrupts a read. That costs the connection, but the server is not at fault.
            Err(cause) if is_interruption(&cause) => Ok(None),
            Err(cause) => {
                if let Some(refusal) = self.refusal(&cause) {
                    let message = format!("the server at {} {refusal}", self.address);
                    return Err(Error::input(message));
                }
                self.back_off(&cause);
                Ok(None)
            }
        }
    }

    /// After an error the connection is dropped, as an answer may still be on its way.
    fn connect_and_talk<T>(
        &mut self,
        talk: impl FnOnce(&mut Connection, bool) -> RedisResult<T>,
    ) -> RedisResult<T> {
        let is_new = self.connection.is_none();
        let mut connection = match self.connection.take() {
            Some(connection) => connection,
            None => self.connect()?,
        };
        let answer = talk(&mut connection, is_new)?;
        self.connection = Some(connection);
        Ok(answer)
    }

    fn back_off(&mut self, cause: &RedisError) {
        let cause = self.without_password(cause);
        if self.trouble.is_none() {
            (self.notify)(&format!(
                "warning: the server at {} fails ({cause}); trying again",
                self.address
            ));
        }
        self.trouble = Some(cause);
        // The jitter keeps many workers from coming back at the same instant.
        self.next_try = Instant::now() + self.pause.mul_f64(rand::random_range(0.5..1.0));
        self.pause = (2 * self.pause).min(LONGEST_PAUSE);
    }

    /// The rest of a sentence about the server, if trying again would not help.
    fn refusal(&self, cause: &RedisError) -> Option<String> {
        if is_about_the_password(cause) {
            Some(self.password_fault(cause))
        } else if is_lasting_refusal(cause) {
            Some(format!("refuses: {}", self.without_password(cause)))
        } else {
            None
        }
    }

    fn password(&self) -> Option<&str> {
        self.client
            .get_connection_info()
            .redis_settings()
            .password()
    }

    fn password_fault(&self, cause: &RedisError) -> String {
        let answer = cause.to_string();
        if self.password().is_none() {
            format!("needs a password; put it in {PASSWORD_VARIABLE}")
        } else if answer.contains("without any password configured") {
            format!(
                "has no password, and one was given; take it out of the URL and {PASSWORD_VARIABLE}"
            )
        } else {
            "refuses the password as wrong".to_owned()
        }
    }

    /// A server that does not know a command quotes its arguments, which may hold the password.
    fn without_password(&self, cause: &RedisError) -> String {
        match self.password() {
            Some(password) => cause.to_string().replace(password, "…"),
            None => cause.to_string(),
        }
    }
}

/// The client library exposes only the text of an I/O error.
fn is_interruption(cause: &RedisError) -> bool {
    let interrupted = std::io::Error::from_raw_os_error(libc::EINTR).to_string();
    cause.is_io_error() && cause.to_string().contains(&interrupted)
}

/// Whether access control forbids a command or a key, or the server is of an unsuitable kind.
/// Within a script or a pipeline such an answer loses its code, so its text is searched too.
fn is_lasting_refusal(cause: &RedisError) -> bool {
    let signs = [
        "noperm",
        "no permissions",
        "acl failure",
        "executing the script can't",
        "unknown command",
        "wrongtype",
        "protected mode",
    ];
    let answer = cause.to_string().to_lowercase();
    let has_sign = signs.iter().any(|sign| answer.contains(sign));
    let has_code = matches!(cause.code(), Some("NOPERM" | "MOVED"));
    !cause.is_io_error() && (has_sign || has_code)
}

fn is_about_the_password(cause: &RedisError) -> bool {
    cause.kind() == ErrorKind::AuthenticationFailed
        || matches!(cause.code(), Some("NOAUTH" | "WRONGPASS"))
}
