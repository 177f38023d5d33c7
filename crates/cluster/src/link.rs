//! A connection that comes back by itself.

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
        if let (Ok(password), None) = (std::env::var(PASSWORD_VARIABLE), settings.password())
            && !password.is_empty()
        {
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

    fn password_fault(&self, cause: &RedisError) -> String {
        if self
            .client
            .get_connection_info()
            .redis_settings()
            .password()
            .is_none()
        {
            format!("needs a password; put it in {PASSWORD_VARIABLE}")
        } else if cause
            .to_string()
            .contains("without any password configured")
        {
            format!(
                "has no password, and one was given; take it out of the URL and {PASSWORD_VARIABLE}"
            )
        } else {
            "refuses the password as wrong".to_owned()
        }
    }

    /// A server that does not know a command quotes its arguments.
    fn without_password(&self, cause: &RedisError) -> String {
        let password = self
            .client
            .get_connection_info()
            .redis_settings()
            .password();
        password.map_or(cause.to_string(), |password| {
            cause.to_string().replace(password, "…")
        })
    }

    /// Talks to the server, telling `talk` whether the connection is new. Gives `None` while the
    /// server is out of reach, and tries ever less often. Only a refusal that will not pass is an
    /// error.
    pub fn attempt<T>(
        &mut self,
        talk: impl FnOnce(&mut Connection, bool) -> RedisResult<T>,
    ) -> Result<Option<T>> {
        if self.connection.is_none() && Instant::now() < self.next_try {
            return Ok(None);
        }
        let is_new = self.connection.is_none();
        let connection = self.connection.take().map_or_else(|| self.connect(), Ok);
        match connection.and_then(|mut connection| Ok((talk(&mut connection, is_new)?, connection)))
        {
            Ok((answer, connection)) => {
                if self.trouble.take().is_some() {
                    (self.notify)(&format!("the server at {} is back", self.address));
                }
                self.connection = Some(connection);
                self.pause = FIRST_PAUSE;
                Ok(Some(answer))
            }
            Err(cause) if is_about_the_password(&cause) => Err(Error::input(format!(
                "the server at {} {}",
                self.address,
                self.password_fault(&cause)
            ))),
            Err(cause) if is_lasting_refusal(&cause) => Err(Error::input(format!(
                "the server at {} refuses: {}",
                self.address,
                self.without_password(&cause)
            ))),
            // Ctrl-C breaks a read off. That costs the connection, and is no fault of the server's.
            Err(cause) if is_interruption(&cause) => Ok(None),
            Err(cause) => {
                let cause = self.without_password(&cause);
                if self.trouble.is_none() {
                    (self.notify)(&format!(
                        "warning: the server at {} fails ({cause}); trying again",
                        self.address
                    ));
                }
                // Chance in the pause keeps many workers from coming back at the same instant.
                self.next_try = Instant::now() + self.pause.mul_f64(rand::random_range(0.5..1.0));
                self.trouble = Some(cause);
                self.pause = (2 * self.pause).min(LONGEST_PAUSE);
                Ok(None)
            }
        }
    }
}

/// The client keeps only the text of an I/O error in reach.
fn is_interruption(cause: &RedisError) -> bool {
    cause.is_io_error()
        && cause
            .to_string()
            .contains(&std::io::Error::from_raw_os_error(libc::EINTR).to_string())
}

/// The user may not run a command or touch a key, or the server is of a kind that cannot serve.
/// Within a script or a pipeline such an answer loses its code, so its text is read.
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
    !cause.is_io_error()
        && (signs.iter().any(|sign| answer.contains(sign))
            || matches!(cause.code(), Some("NOPERM" | "MOVED")))
}

fn is_about_the_password(cause: &RedisError) -> bool {
    cause.kind() == ErrorKind::AuthenticationFailed
        || matches!(cause.code(), Some("NOAUTH" | "WRONGPASS"))
}
