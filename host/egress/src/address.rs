//! Which addresses are on the public internet.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{Ipv4Net, Ipv6Net};

const fn v4(octets: [u8; 4], prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::from_octets(octets), prefix)
}

const fn v6(start: [u16; 3], prefix: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(start[0], start[1], start[2], 0, 0, 0, 0, 0), prefix)
}

const PRIVATE_V4: [Ipv4Net; 11] = [
    v4([0, 0, 0, 0], 8),
    v4([10, 0, 0, 0], 8),
    v4([100, 64, 0, 0], 10),
    v4([127, 0, 0, 0], 8),
    // Azure's platform services, which answer only a machine of its own.
    v4([168, 63, 129, 16], 32),
    v4([169, 254, 0, 0], 16),
    v4([172, 16, 0, 0], 12),
    v4([192, 0, 0, 0], 24),
    v4([192, 168, 0, 0], 16),
    v4([198, 18, 0, 0], 15),
    // Multicast, and all that is above it.
    v4([224, 0, 0, 0], 3),
];
const GLOBAL_V6: Ipv6Net = v6([0x2000, 0, 0], 3);
const TEREDO: Ipv6Net = v6([0x2001, 0, 0], 32);
const NAT64: Ipv6Net = v6([0x64, 0xff9b, 0], 96);
const SIX_TO_FOUR: Ipv6Net = v6([0x2002, 0, 0], 16);

pub(crate) fn is_private(address: IpAddr) -> bool {
    match unwrapped(address) {
        IpAddr::V4(address) => PRIVATE_V4.iter().any(|net| net.contains(&address)),
        IpAddr::V6(address) => !GLOBAL_V6.contains(&address) || TEREDO.contains(&address),
    }
}

/// The IPv4 address that an IPv6 address stands for, if it does.
pub(crate) fn unwrapped(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(v6) if NAT64.contains(&v6) => Ipv4Addr::from_bits(v6.to_bits() as u32).into(),
        IpAddr::V6(v6) if SIX_TO_FOUR.contains(&v6) => Ipv4Addr::from_bits((v6.to_bits() >> 80) as u32).into(),
        other => other.to_canonical(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loopback_private_link_local_and_cgnat_are_private_in_every_form() {
        let v4 = "0.0.0.0 127.0.0.1 127.255.0.9 10.1.2.3 172.16.0.1 172.31.255.255 192.168.1.1 169.254.169.254 \
                  100.64.0.1 100.127.255.255 198.19.0.1 224.0.0.1 255.255.255.255";
        let v6 = ":: ::1 fe80::1 fec0::1 fc00::1 fd00:ec2::254 ff02::1 ::ffff:127.0.0.1 ::ffff:169.254.169.254 \
                  ::10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a9fe:a9fe:: 2001:0:1::1 ::ffff:0:10.0.0.1";
        for address in v4.split(' ').chain(v6.split(' ')) {
            assert!(is_private(address.parse().unwrap()), "{address}");
        }
    }

    #[test]
    fn their_neighbours_are_public() {
        let public = "9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 203.0.113.7 \
                      2001:db8::1 ::ffff:203.0.113.7 64:ff9b::203.0.113.7 2002:cb00:7107::";
        for address in public.split(' ') {
            assert!(!is_private(address.parse().unwrap()), "{address}");
        }
    }
}
