//! The two steps of a login: sending the browser to the provider, and checking what comes back.

use std::error::Error;

use consign_config::{Oidc, is_fit_for_login};
use openidconnect::core::*;
use openidconnect::*;

use crate::attempt::Attempt;
use crate::claims::OtherClaims;
use crate::http_client::HttpClient;

const USUAL_SCOPES: [&str; 2] = ["profile", "email"];
/// Some providers list a user's groups only if this is asked for, and others refuse it.
const GROUPS_SCOPE: &str = "groups";

type TokenFields = IdTokenFields<
    OtherClaims,
    EmptyExtraTokenFields,
    CoreGenderClaim,
    CoreJweContentEncryptionAlgorithm,
    CoreJwsSigningAlgorithm,
>;

/// The library's `CoreClient`, but for claims of any name.
type ProviderClient = Client<
    OtherClaims,
    CoreAuthDisplay,
    CoreGenderClaim,
    CoreJweContentEncryptionAlgorithm,
    CoreJsonWebKey,
    CoreAuthPrompt,
    StandardErrorResponse<CoreErrorResponseType>,
    StandardTokenResponse<TokenFields, CoreTokenType>,
    CoreTokenIntrospectionResponse,
    CoreRevocableToken,
    CoreRevocationErrorResponse,
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;

/// No text holds a secret or a token.
#[derive(Debug, thiserror::Error)]
pub enum LoginError {
    #[error("the provider cannot be used: {0}; check that it runs, and the settings of [api.oidc]")]
    Provider(String),
    #[error("the provider has not taken the code: {0}; check `client_id` and `client_secret`")]
    Code(String),
    #[error("the ID token is refused: {0}")]
    IdToken(String),
}

/// Who the provider says has logged in.
pub struct Identity {
    /// The provider's lasting ID of the user.
    pub subject: String,
    /// The user name, or else the e-mail address, or else the subject.
    pub name: String,
    /// `None` if the provider has sent no such claim.
    pub groups: Option<Vec<String>>,
    /// When the ID token ends, in milliseconds since the Unix epoch.
    pub expires_at: u64,
}

/// The library's own texts leave their causes out.
fn with_causes(error: impl Error) -> String {
    let causes = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source());
    format!("{:.500}", Vec::from_iter(causes.map(ToString::to_string)).join(": "))
}

fn unusable(error: impl Error) -> LoginError {
    LoginError::Provider(with_causes(error))
}

struct Provider {
    http: HttpClient,
    client: ProviderClient,
    has_groups_scope: bool,
}

impl Provider {
    fn discover(settings: &Oidc, attempt: &Attempt) -> Result<Provider, LoginError> {
        let http = HttpClient::new(settings).map_err(unusable)?;
        let issuer = IssuerUrl::new(settings.issuer.clone()).map_err(unusable)?;
        let metadata = CoreProviderMetadata::discover(&issuer, &http).map_err(unusable)?;
        let mut scopes = metadata.scopes_supported().into_iter().flatten();
        let has_groups_scope = scopes.any(|scope| scope.as_str() == GROUPS_SCOPE);
        let methods = metadata.token_endpoint_auth_methods_supported();
        let auth_type =
            match methods.is_none_or(|it| it.contains(&CoreClientAuthMethod::ClientSecretBasic)) {
                true => AuthType::BasicAuth,
                false => AuthType::RequestBody,
            };
        let id = ClientId::new(settings.client_id.to_string());
        let secret =
            settings.client_secret.as_ref().map(|it| ClientSecret::new(it.expose().into()));
        let client = Client::from_provider_metadata(metadata, id, secret)
            .set_auth_type(auth_type)
            .set_redirect_uri(RedirectUrl::new(attempt.redirect_url.clone()).map_err(unusable)?);
        Ok(Provider { http, client, has_groups_scope })
    }
}

/// Where to send the browser.
pub fn authorization_url(settings: &Oidc, attempt: &Attempt) -> Result<String, LoginError> {
    let Provider { client, has_groups_scope, .. } = Provider::discover(settings, attempt)?;
    let scopes = USUAL_SCOPES.into_iter().chain(has_groups_scope.then_some(GROUPS_SCOPE));
    let scopes = scopes.chain(settings.request_scopes.iter().map(|scope| scope.as_str()));
    let scopes = std::collections::BTreeSet::from_iter(scopes);
    let (state, nonce) = attempt.tokens();
    let (url, ..) = client
        .authorize_url(CoreAuthenticationFlow::AuthorizationCode, || state, || nonce)
        .add_scopes(scopes.into_iter().map(|scope| Scope::new(scope.into())))
        .set_pkce_challenge(attempt.challenge())
        .url();
    match is_fit_for_login(&url) {
        true => Ok(url.into()),
        false => Err(LoginError::Provider("its login page has no TLS".into())),
    }
}

/// Redeems the code, and checks the ID token's signature, issuer, audience, end and nonce.
pub fn finish_login(
    settings: &Oidc,
    attempt: &Attempt,
    code: &str,
) -> Result<Identity, LoginError> {
    let Provider { http, client, .. } = Provider::discover(settings, attempt)?;
    let exchange = client.exchange_code(AuthorizationCode::new(code.into())).map_err(unusable)?;
    let tokens = exchange.set_pkce_verifier(attempt.verifier()).request(&http);
    let tokens = tokens.map_err(|error| match error {
        RequestTokenError::ServerResponse(refusal) => {
            LoginError::Code(format!("{:.500}", refusal.to_string()))
        }
        error => unusable(error),
    })?;
    let id_token = tokens.id_token().ok_or_else(|| LoginError::IdToken("there is none".into()))?;
    let claims = id_token.claims(&client.id_token_verifier(), &attempt.tokens().1);
    let claims = claims.map_err(|error| LoginError::IdToken(with_causes(error)))?;
    // The library leaves this check out.
    if claims.authorized_party().is_some_and(|party| party.as_str() != settings.client_id) {
        return Err(LoginError::IdToken("it was issued to another client".into()));
    }

    let mut groups = claims.additional_claims().groups(&settings.groups_claim);
    let mut name = name_of(claims.preferred_username(), claims.email());
    // In the code flow, the standard has a provider give most claims only here.
    if (groups.is_none() || name.is_none())
        && let Ok(request) =
            client.user_info(tokens.access_token().clone(), Some(claims.subject().clone()))
    {
        let more: UserInfoClaims<OtherClaims, CoreGenderClaim> =
            request.request(&http).map_err(unusable)?;
        groups = groups.or_else(|| more.additional_claims().groups(&settings.groups_claim));
        name = name.or_else(|| name_of(more.preferred_username(), more.email()));
    }
    let subject = claims.subject().to_string();
    Ok(Identity {
        name: name.unwrap_or_else(|| subject.clone()),
        subject,
        groups,
        expires_at: claims.expiration().timestamp_millis().cast_unsigned(),
    })
}

fn name_of(user: Option<&EndUserUsername>, email: Option<&EndUserEmail>) -> Option<String> {
    user.map(|name| name.to_string()).or_else(|| email.map(|address| address.to_string()))
}
