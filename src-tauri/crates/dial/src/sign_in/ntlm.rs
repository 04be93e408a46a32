//! NTLMv2's three messages.

use clearway_core::attempt::Fault;
use clearway_core::secret::Secret;
use sspi::{
    AuthIdentity, AuthIdentityBuffers, BufferType, ClientRequestFlags, CredentialUse,
    DataRepresentation, Ntlm, SecurityBuffer, Sspi, SspiImpl, Username,
};

use crate::trail::DialError;

pub(super) struct Handshake {
    ntlm: Box<Ntlm>,
    identity: Option<AuthIdentityBuffers>,
}

impl Handshake {
    /// Also gives the first message, which holds nothing derived from the password.
    pub(super) fn begin(user: &str, password: &Secret) -> Result<(Self, Vec<u8>), DialError> {
        let username = Username::parse(user).map_err(failed)?;
        let identity = AuthIdentity { username, password: password.expose().to_owned().into() };
        let mut ntlm = Box::new(Ntlm::new());
        let acquiring =
            ntlm.acquire_credentials_handle().with_credential_use(CredentialUse::Outbound);
        let acquired = acquiring.with_auth_data(&identity).execute(&mut *ntlm).map_err(failed)?;
        let mut handshake = Self { ntlm, identity: acquired.credentials_handle };
        let hello = handshake.step(&[])?;
        Ok((handshake, hello))
    }

    pub(super) fn finish(mut self, challenge: &[u8]) -> Result<Vec<u8>, DialError> {
        self.step(challenge)
    }

    fn step(&mut self, input: &[u8]) -> Result<Vec<u8>, DialError> {
        let mut input = [SecurityBuffer::new(input.to_vec(), BufferType::Token)];
        let mut output = [SecurityBuffer::new(Vec::new(), BufferType::Token)];
        let mut builder = (self.ntlm.initialize_security_context())
            .with_credentials_handle(&mut self.identity)
            .with_context_requirements(ClientRequestFlags::ALLOCATE_MEMORY)
            .with_target_data_representation(DataRepresentation::Native)
            .with_input(&mut input)
            .with_output(&mut output);
        let stepping = self.ntlm.initialize_security_context_impl(&mut builder);
        stepping.and_then(|mut step| step.resolve_to_result()).map_err(failed)?;
        let [token] = output;
        Ok(token.buffer)
    }
}

fn failed(error: impl std::fmt::Display) -> DialError {
    DialError::new(
        Fault::SignInRequired { schemes: vec!["NTLM".to_owned()] },
        format!("NTLM: {error}"),
    )
}
