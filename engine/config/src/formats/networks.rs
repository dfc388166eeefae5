//! Lists of addresses and networks, and the PROXY protocol.

use std::net::IpAddr;

use ipnet::IpNet;

use super::definition::{Format, List};
use super::scalars::Text;
use crate::define_formats;
use crate::read::Setting;
use crate::values::Networks;

define_formats! {
    /// At least one address or network.
    pub(crate) NetworkList: Networks = networks, written as List<Network> {};
    pub(crate) TrustedProxies: Networks = trusted_proxies, written as List<Network> {};
    /// Whether the trusted proxies begin each connection to a listener with a PROXY header.
    pub ProxyProtocol: bool = proxy_protocol, written as bool {};
    Network: IpNet = network, written as Text {};
}

fn network(setting: &Setting) -> Option<IpNet> {
    let text = setting.text()?;
    let single = || text.parse().map(|address: IpAddr| address.to_canonical().into());
    match text.parse::<IpNet>().ok().or_else(|| single().ok()) {
        Some(network) if network == network.trunc() => Some(network),
        Some(network) => setting.refuse(format!(
            "{text:?} may mean an address or its network; write \"{}\" or \"{}\"",
            network.addr(),
            network.trunc()
        )),
        None => setting.refuse(format!(
            "{text:?} is not an IP address or a network; write one such as \"192.0.2.7\" or \
             \"192.0.2.0/24\", and several as a list"
        )),
    }
}

fn networks(setting: &Setting) -> Option<Networks> {
    if setting.elements().is_empty() {
        return setting.refuse("is empty; list the addresses, or remove the key to allow all");
    }
    List::<Network>::read(setting).map(Networks)
}

fn trusted_proxies(setting: &Setting) -> Option<Networks> {
    let networks = List::<Network>::read(setting)?;
    if networks.iter().any(|network| network.prefix_len() == 0) {
        return setting.refuse("would let any client choose its address; list only the proxies");
    }
    Some(Networks(networks))
}

fn proxy_protocol(setting: &Setting) -> Option<bool> {
    let is_on = setting.read()?;
    let proxies = setting.root().child("api").and_then(|api| api.child("trusted_proxies"));
    if is_on && proxies.is_none_or(|list| list.elements().is_empty()) {
        return setting
            .refuse("needs the proxy's address; add it to `trusted_proxies` under [api]");
    }
    Some(is_on)
}
