//! Text that nobody can guess.

pub const TOKEN_LENGTH: usize = 32;

/// 128 random bits in hexadecimal.
pub fn random_token() -> String {
    let mut bytes = [0; TOKEN_LENGTH / 2];
    openssl::rand::rand_bytes(&mut bytes).expect("the system has a source of randomness");
    format!("{:032x}", u128::from_ne_bytes(bytes))
}
