//! The three kinds of token.

use std::sync::LazyLock;
use std::time::Duration;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::KeyPair as _;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jsonwebtoken::DecodingKey;

use super::Repo;
use crate::github::GitHub;
use crate::github::world::{ACTIONS_BOT, Caller, Id, Installation, Permissions, TokenKind};

/// What PKCS#8 puts before a 2048-bit key in PKCS#1, the form that GitHub hands out.
const PKCS8_HEADER: usize = 26;

/// Making a key is slow, so all Apps of a process share one: the private half as PEM, and the public.
static KEY: LazyLock<(String, DecodingKey)> = LazyLock::new(|| {
    let pair = KeyPair::generate(KeySize::Rsa2048).expect("a key can be made");
    let pkcs8 = pair.as_der().expect("a key can be encoded");
    let lines: String = pkcs8.as_ref()[PKCS8_HEADER..]
        .chunks(48)
        .map(|chunk| STANDARD.encode(chunk) + "\n")
        .collect();
    let label = "RSA PRIVATE KEY";
    (
        format!("-----BEGIN {label}-----\n{lines}-----END {label}-----\n"),
        DecodingKey::from_rsa_der(pair.public_key().as_ref()),
    )
});

/// A GitHub App with one installation. Its tokens act as `slug[bot]`.
#[derive(Clone, Debug)]
pub struct App {
    /// The App's id. `Iv1.` and this id is its client id.
    pub id: Id,
    /// The id of its installation.
    pub installation_id: Id,
    /// Its private key as PEM.
    pub private_key: String,
}

impl GitHub {
    /// A person's token with every permission, limited only by their role.
    pub fn personal_token(&self, login: &str) -> String {
        self.token_of(login, Permissions::all())
    }

    /// A person's token with only these permissions, written `contents:write issues:read`.
    pub fn personal_token_with(&self, login: &str, permissions: &str) -> String {
        self.token_of(login, Permissions::parse(permissions))
    }

    fn token_of(&self, login: &str, permissions: Permissions) -> String {
        self.world().issue_token(Caller {
            login: login.into(),
            kind: TokenKind::Personal,
            permissions,
            ..Caller::default()
        })
    }

    /// Installs an App with these permissions on these repositories. Its tokens last an hour.
    pub fn app(&self, slug: &str, permissions: &str, repos: &[&Repo]) -> App {
        let (private_key, public_key) = KEY.clone();
        let mut world = self.world();
        world.sign_up(&format!("{slug}[bot]"));
        let app = App { id: world.next_id(), installation_id: world.next_id(), private_key };
        let installation = Installation {
            id: app.installation_id,
            app_id: app.id,
            slug: slug.into(),
            public_key,
            permissions: Permissions::parse(permissions),
            repos: repos.iter().map(|repo| repo.id).collect(),
            token_lifetime: Duration::from_secs(3600),
        };
        world.installations.insert(installation.id, installation);
        app
    }

    /// Sets how long the tokens that an App mints from now on last.
    pub fn set_token_lifetime(&self, app: &App, lifetime: Duration) {
        self.world().installations[app.installation_id].token_lifetime = lifetime;
    }

    /// Makes a token invalid.
    pub fn revoke(&self, token: &str) {
        self.world().tokens.remove(token);
    }

    /// Whether a token is known, and neither expired nor revoked.
    pub fn accepts(&self, token: &str) -> bool {
        self.world().authenticate(Some(token)).is_ok()
    }
}

impl Repo {
    /// A workflow's own token with `permissions: write-all`, which never covers workflow files.
    pub fn actions_token(&self) -> String {
        self.actions_token_with(
            "actions:write checks:write contents:write discussions:write issues:write pull-requests:write \
             security-events:write statuses:write",
        )
    }

    /// A workflow's own token with only these permissions, written `contents:write issues:read`.
    pub fn actions_token_with(&self, permissions: &str) -> String {
        self.world().issue_token(Caller {
            login: ACTIONS_BOT.into(),
            kind: TokenKind::Installation,
            permissions: Permissions::parse(permissions),
            repos: vec![self.id],
            expires_at: None,
        })
    }
}
