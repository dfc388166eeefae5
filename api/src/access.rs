//! What a route asks of its caller.

use axum::http::StatusCode;
use consign_answers::{Principal, Role};

use crate::problem::Problem;

/// What a route does for a caller who is limited to partners or mailboxes. Every route has one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ScopeRule {
    /// It shows nothing of any partner.
    Open,
    /// It shows and touches only what is within the scope.
    Narrowed,
    /// The same, but it is closed to a token that is limited to mailboxes alone.
    Partners,
    /// It cannot be narrowed.
    Closed,
}

impl ScopeRule {
    pub fn name(self) -> &'static str {
        match self {
            ScopeRule::Open => "open",
            ScopeRule::Narrowed => "narrowed",
            ScopeRule::Partners => "partners",
            ScopeRule::Closed => "closed",
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub least_role: Role,
    pub scope: ScopeRule,
}

impl Access {
    pub fn check(self, caller: &Principal) -> Result<(), Problem> {
        let Principal { name, role, partners, mailboxes, must_change_password } = caller;
        let detail = match (self.scope, partners, mailboxes) {
            _ if *must_change_password && self.scope != ScopeRule::Open => {
                "logs keep the password that the first start printed, so change it first, in the \
                 console or with PUT /api/v1/session/password"
                    .to_owned()
            }
            _ if *role < self.least_role => {
                let (least, role) = (self.least_role.name(), role.name());
                format!("this needs the role {least}, and {name} has the role {role}")
            }
            (ScopeRule::Closed, Some(_), _) => {
                format!("this covers all partners, and {name} is limited to some; ask an admin")
            }
            (ScopeRule::Closed | ScopeRule::Partners, None, Some(_)) => {
                format!(
                    "{name} is limited to mailboxes; use a token that has `partners` too, or no limit"
                )
            }
            _ => return Ok(()),
        };
        Err(Problem::new(StatusCode::FORBIDDEN, detail))
    }
}
