//! Which requests wait for a person.

use ax_egress::Target;
use ax_protocol::Failure;
use ax_store::{ApprovalKind, Shown};
use axum::http::{Method, header, request::Parts};

use crate::{
    approvals::{self, Ask},
    internal::LiveTurn,
    web::{Listing, Web},
};

const METHOD_OVERRIDES: [&str; 3] = ["x-http-method-override", "x-http-method", "x-method-override"];

pub(super) struct Intent<'a> {
    pub(super) head: &'a Parts,
    pub(super) url: &'a str,
    /// Of the body.
    pub(super) start: &'a [u8],
    pub(super) is_whole: bool,
    /// Those of the credentials that it uses.
    pub(super) variables: &'a [String],
}

impl Intent<'_> {
    fn only_reads(&self) -> bool {
        let Parts { method, uri, headers, .. } = self.head;
        let mut parameters = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
        let is_disguised = METHOD_OVERRIDES.iter().any(|name| headers.contains_key(*name))
            || parameters.any(|(name, _)| name == "_method");
        let is_git_fetch = uri.path().ends_with("/git-upload-pack")
            && uri.query().is_none()
            && headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind == "application/x-git-upload-pack-request");
        match *method {
            _ if is_disguised => false,
            Method::GET | Method::HEAD => self.start.is_empty(),
            Method::POST => is_git_fetch,
            _ => false,
        }
    }

    fn shown(&self) -> Shown {
        let overridden =
            METHOD_OVERRIDES.iter().filter_map(|name| Some(format!(" ({name}: {:?})", self.head.headers.get(*name)?)));
        let action = format!("{} {}{}", self.head.method, self.url, overridden.collect::<String>());
        let shown = approvals::shown(action, &String::from_utf8_lossy(self.start), self.is_whole);
        Shown { credentials: self.variables.to_vec(), ..shown }
    }
}

impl Web {
    /// Returns once the request may go. Until then not even its name is looked up, which would tell it to a stranger.
    pub(super) async fn admit(
        &self,
        turn: &LiveTurn,
        target: &Target,
        listing: Listing,
        intent: Intent<'_>,
    ) -> Result<(), Failure> {
        let only_reads = intent.only_reads();
        if only_reads && listing >= Listing::Read {
            return Ok(());
        }
        let (subject, shown) = (&target.to_string(), &intent.shown());
        let obtain = |kind, key| self.approvals.obtain(turn, Ask { kind, subject, shown, key });
        if only_reads {
            return obtain(ApprovalKind::DomainRead, Some(subject.as_str())).await.map(drop);
        }
        let approver = if listing < Listing::Allow { obtain(ApprovalKind::DomainWrite, None).await? } else { None };
        // A user who has just approved this very request is not asked again.
        if approver.as_ref() != Some(&turn.owner) && self.guard.is_over(turn).await? {
            obtain(ApprovalKind::Request, None).await?;
        }
        Ok(())
    }
}
