//! What is mounted where, by `/proc/self/mountinfo` and `/etc/fstab`. Reading them blocks, but
//! never on a file server.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// `statfs` types of NFS, SMB (three of them), FUSE, Ceph, 9p, AFS, GFS2, OCFS2 and Lustre.
const REMOTE_KINDS: [u32; 11] = [
    0x6969,
    0x517b,
    0xff53_4d42,
    0xfe53_4d42,
    0x6573_5546,
    0x00c3_6400,
    0x0102_1997,
    0x6b41_4653,
    0x0116_1970,
    0x7461_636f,
    0x0bd0_0bd0,
];
/// As `/etc/fstab` names them. Others are marked there with `_netdev`.
const REMOTE_TYPES: [&str; 7] = ["nfs", "nfs4", "cifs", "smb3", "ceph", "glusterfs", "fuse.sshfs"];

#[derive(Clone)]
pub(super) struct FileSystem {
    /// Its `statfs` type.
    pub kind: u32,
    /// What was mounted, such as `server:/export`.
    pub source: String,
}

impl FileSystem {
    pub fn is_remote(&self) -> bool {
        REMOTE_KINDS.contains(&self.kind)
    }
}

struct Mount {
    id: u64,
    parent: u64,
    device: String,
    /// The directory of its file system that appears at `point`.
    root: PathBuf,
    point: PathBuf,
    kind: String,
    source: String,
}

pub(super) struct MountTable(Vec<Mount>);

impl MountTable {
    pub fn read() -> io::Result<Self> {
        Ok(Self::parse(&fs::read("/proc/self/mountinfo")?))
    }

    fn parse(text: &[u8]) -> Self {
        let mount = |line: &[u8]| {
            let fields: Vec<_> = line.split(|&byte| byte == b' ').collect();
            let text = |at: usize| Some(String::from_utf8_lossy(fields.get(at)?).into_owned());
            let dash = fields.iter().position(|field| field == b"-")?;
            Some(Mount {
                id: text(0)?.parse().ok()?,
                parent: text(1)?.parse().ok()?,
                device: text(2)?,
                root: unescape(fields.get(3)?),
                point: unescape(fields.get(4)?),
                kind: text(dash + 1)?,
                source: text(dash + 2)?,
            })
        };
        Self(text.split(|&byte| byte == b'\n').filter_map(mount).collect())
    }

    fn get(&self, id: u64) -> Option<&Mount> {
        self.0.iter().find(|mount| mount.id == id)
    }

    /// False for an automounter's placeholder, and for a directory that is bound onto itself, as
    /// systemd does for `ReadWritePaths=` whether or not a share is mounted there.
    fn brings_files(&self, mount: &Mount) -> bool {
        let is_bound_onto_itself = self.get(mount.parent).is_some_and(|parent| {
            let below = mount.point.strip_prefix(&parent.point);
            parent.device == mount.device
                && below.is_ok_and(|it| parent.root.join(it) == mount.root)
        });
        mount.kind != "autofs" && !is_bound_onto_itself
    }

    pub fn is_mounted(&self, point: &Path) -> bool {
        self.0.iter().any(|mount| mount.point == point && self.brings_files(mount))
    }

    /// The mount point that supplies the files seen through the mount with this ID.
    pub fn point_of(&self, id: u64) -> Option<&Path> {
        let upwards = std::iter::successors(self.get(id), |mount| self.get(mount.parent));
        let mount = upwards.take(self.0.len()).find(|mount| self.brings_files(mount))?;
        Some(&mount.point)
    }

    pub fn source_of(&self, id: u64) -> &str {
        self.get(id).map_or("", |mount| &mount.source)
    }
}

/// The mount points of the network shares that this machine is set up to mount.
pub(super) fn declared_shares() -> Vec<PathBuf> {
    shares_in(&fs::read_to_string("/etc/fstab").unwrap_or_default())
}

fn shares_in(fstab: &str) -> Vec<PathBuf> {
    let share = |line: &str| {
        let fields: Vec<_> = line.split_whitespace().collect();
        let &[source, point, kind, ..] = &fields[..] else { return None };
        let is_marked = fields.get(3).is_some_and(|it| it.split(',').any(|it| it == "_netdev"));
        let is_share = !source.starts_with('#') && (is_marked || REMOTE_TYPES.contains(&kind));
        is_share.then(|| unescape(point.as_bytes()))
    };
    fstab.lines().filter_map(share).collect()
}

/// Both files write a space as `\040`.
fn unescape(mut field: &[u8]) -> PathBuf {
    let mut bytes = Vec::new();
    while let [first, rest @ ..] = field {
        let octal =
            rest.get(..3).filter(|_| *first == b'\\').and_then(|it| str::from_utf8(it).ok());
        let escaped = octal.and_then(|digits| u8::from_str_radix(digits, 8).ok());
        bytes.push(escaped.unwrap_or(*first));
        field = if escaped.is_some() { &rest[3..] } else { rest };
    }
    OsString::from_vec(bytes).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_mount_that_brings_other_files_counts() {
        let table = MountTable::parse(
            b"20 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n\
              21 20 0:50 / /mnt/edi\\040share rw - nfs4 files:/edi rw\n\
              22 21 0:50 /in /mnt/edi\\040share/in rw - nfs4 files:/edi/in rw\n\
              23 20 8:1 /mnt/missing /mnt/missing rw - ext4 /dev/sda1 rw\n\
              24 20 8:1 /srv/edi /mnt/bound rw - ext4 /dev/sda1 rw\n\
              25 20 0:51 / /mnt/auto rw - autofs systemd-1 rw\n",
        );
        for (id, expected) in [
            (21, "/mnt/edi share"),
            (22, "/mnt/edi share"),
            (23, "/"),
            (24, "/mnt/bound"),
            (25, "/"),
        ] {
            assert_eq!(table.point_of(id), Some(Path::new(expected)), "{id}");
        }
        assert!(
            table.is_mounted("/mnt/bound".as_ref()) && !table.is_mounted("/mnt/missing".as_ref())
        );
    }

    #[test]
    fn only_network_shares_are_taken_from_fstab() {
        let fstab = "UUID=1 / ext4 defaults 0 1\n#old:/a /mnt/old nfs defaults\n\
                     files:/edi\t/mnt/a\\040b\tnfs4\nbucket /mnt/s3 fuse.s3fs ro,_netdev 0 0\n";
        assert_eq!(shares_in(fstab), [Path::new("/mnt/a b"), Path::new("/mnt/s3")]);
    }
}
