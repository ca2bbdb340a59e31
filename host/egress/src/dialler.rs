//! Sends a request to an address that has been checked. Nothing resolves the name a second time.

use std::{
    error::Error as _,
    io,
    net::SocketAddr,
    pin::Pin,
    str::FromStr,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use futures::{StreamExt, stream::FuturesUnordered};
use http::{Request, Response, Uri};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::Client,
    rt::{TokioExecutor, TokioIo, TokioTimer},
};
use ipnet::IpNet;
use rustls_platform_verifier::ConfigVerifierExt;
use tokio::{
    net::TcpStream,
    sync::OnceCell,
    time::{sleep, timeout},
};

use crate::{Target, address, body::Body};

const CONNECT_LIMIT: Duration = Duration::from_secs(15);
/// The head start that each of a name's addresses has over the next.
const STAGGER: Duration = Duration::from_millis(250);
const IDLE_LIMIT: Duration = Duration::from_secs(30);
const MAX_IDLE_PER_HOST: usize = 64;
/// The most that one connection buffers, which is also the most that a response's head may take.
const BUFFER_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Public,
    /// Also the private addresses within the ceiling.
    Private,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// A rule forbids it, and nothing was sent.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Failed(String),
}

impl Error {
    pub fn private(target: &Target) -> Self {
        Self::Refused(format!("{target} is a private address, and is not in the Agent's egress.allowPrivate"))
    }
}

/// `PATTERN=HOST:PORT`: where to connect for the names that match, such as a mirror. Whoever runs the host vouches
/// for that address, so it is not checked. The certificate still is.
#[derive(Clone, Debug)]
pub struct Route {
    pattern: String,
    to: Target,
}

impl FromStr for Route {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let route = text.split_once('=').and_then(|(pattern, to)| {
            Some(Self { pattern: pattern.trim().to_owned(), to: Target::parse(to.trim(), 443)? })
        });
        route.ok_or("write a route as PATTERN=HOST:PORT, such as packages.example.com=mirror.corp.example:8443")
    }
}

type Pool = Client<HttpsConnector<Connector>, Body>;

pub struct Dialler {
    ceiling: Arc<[IpNet]>,
    routes: Arc<[Route]>,
    /// One for each [`Reach`], so that no request gets a connection that it could not have made. They are made at
    /// the first request, since reading the system's certificates would be much of the host's start.
    pools: OnceCell<[Pool; 2]>,
}

impl Dialler {
    /// `ceiling` is the private addresses that can be reached at all.
    pub fn new(ceiling: Vec<IpNet>, routes: Vec<Route>) -> Self {
        Self { ceiling: ceiling.into(), routes: routes.into(), pools: OnceCell::new() }
    }

    /// The request's URI is absolute. Its path goes out as it is, and a redirect is not followed.
    pub async fn send(&self, reach: Reach, request: Request<Body>) -> Result<Response<hyper::body::Incoming>, Error> {
        let pools = self.pools.get_or_try_init(|| self.make_pools()).await?;
        pools[reach as usize].request(request).await.map_err(|error| {
            let causes = || std::iter::successors(error.source(), |&cause| cause.source());
            let ours = causes().find_map(|cause| cause.downcast_ref::<Error>()).cloned();
            ours.unwrap_or_else(|| Error::Failed(causes().last().map_or(error.to_string(), ToString::to_string)))
        })
    }

    async fn make_pools(&self) -> Result<[Pool; 2], Error> {
        let tls = tokio::task::spawn_blocking(rustls::ClientConfig::with_platform_verifier).await;
        let tls = tls.map_err(failed)?.map_err(failed)?;
        Ok([Reach::Public, Reach::Private].map(|reach| {
            let connector = Connector { reach, ceiling: self.ceiling.clone(), routes: self.routes.clone() };
            let https = HttpsConnectorBuilder::new().with_tls_config(tls.clone()).https_or_http().enable_http1();
            Client::builder(TokioExecutor::new())
                .pool_timer(TokioTimer::new())
                .pool_idle_timeout(IDLE_LIMIT)
                .pool_max_idle_per_host(MAX_IDLE_PER_HOST)
                .http1_max_buf_size(BUFFER_BYTES)
                .build(https.wrap_connector(connector))
        }))
    }
}

pub(crate) fn failed(cause: impl ToString) -> Error {
    Error::Failed(cause.to_string())
}

#[derive(Clone)]
struct Connector {
    reach: Reach,
    ceiling: Arc<[IpNet]>,
    routes: Arc<[Route]>,
}

impl Connector {
    async fn connect(self, uri: Uri) -> Result<TcpStream, Error> {
        let port = uri.port_u16().unwrap_or(if uri.scheme_str() == Some("http") { 80 } else { 443 });
        let target = uri.host().and_then(|host| Target::new(host, port)).ok_or_else(|| failed("that is no host"))?;
        let route = self.routes.iter().find(|route| target.matches(&route.pattern));
        let to = route.map_or(&target, |route| &route.to);
        let found = tokio::net::lookup_host((to.name(), to.port)).await;
        let found = found.map_err(|_| failed(format!("the name {} does not resolve", to.name())))?.collect();
        let addresses = if route.is_some() { found } else { self.permitted(&target, found)? };
        race(addresses).await.map_err(|error| failed(format!("can't connect to {target}: {error}")))
    }

    fn permitted(&self, target: &Target, mut addresses: Vec<SocketAddr>) -> Result<Vec<SocketAddr>, Error> {
        let is_under_ceiling = |address| self.ceiling.iter().any(|net| net.contains(&address::unwrapped(address)));
        addresses
            .retain(|it| !address::is_private(it.ip()) || (self.reach == Reach::Private && is_under_ceiling(it.ip())));
        match self.reach {
            _ if !addresses.is_empty() => Ok(addresses),
            Reach::Public => Err(Error::private(target)),
            Reach::Private => Err(Error::Refused(format!(
                "{target} is a private address outside the chart's egress.privateCidrs (AX_EGRESS_PRIVATE_CIDRS)"
            ))),
        }
    }
}

async fn race(addresses: Vec<SocketAddr>) -> io::Result<TcpStream> {
    let attempt = |(place, address): (u32, SocketAddr)| async move {
        if place > 0 && !address.ip().is_loopback() {
            sleep(STAGGER * place).await;
        }
        TcpStream::connect(address).await
    };
    let mut attempts: FuturesUnordered<_> = (0..).zip(addresses).map(attempt).collect();
    let mut outcome = Err(io::ErrorKind::AddrNotAvailable.into());
    while outcome.is_err()
        && let Some(next) = attempts.next().await
    {
        outcome = next;
    }
    outcome.and_then(|stream: TcpStream| stream.set_nodelay(true).map(|()| stream))
}

impl tower::Service<Uri> for Connector {
    type Response = TokioIo<TcpStream>;
    type Error = Error;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, Error>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        let connecting = timeout(CONNECT_LIMIT, self.clone().connect(uri));
        Box::pin(async move { connecting.await.map_err(|_| failed("the connection timed out"))?.map(TokioIo::new) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn permitted(reach: Reach, resolved: &[&str]) -> Result<Vec<String>, String> {
        let connector = Connector { reach, ceiling: ["10.1.0.0/16".parse().unwrap()].into(), routes: [].into() };
        let addresses = resolved.iter().map(|address| SocketAddr::new(address.parse().unwrap(), 443)).collect();
        let kept = connector.permitted(&Target::new("a.test", 443).unwrap(), addresses).map_err(|it| it.to_string())?;
        Ok(kept.iter().map(|address| address.ip().to_string()).collect())
    }

    #[test]
    fn a_name_is_held_to_the_addresses_that_it_resolves_to() {
        assert_eq!(permitted(Reach::Public, &["10.1.0.1", "203.0.113.7"]).unwrap(), ["203.0.113.7"]);
        assert!(permitted(Reach::Public, &["10.1.0.1"]).unwrap_err().contains("egress.allowPrivate"));
        assert_eq!(permitted(Reach::Private, &["10.2.0.1", "::ffff:10.1.0.1"]).unwrap(), ["::ffff:10.1.0.1"]);
        assert!(permitted(Reach::Private, &["169.254.169.254"]).unwrap_err().contains("egress.privateCidrs"));
    }
}
