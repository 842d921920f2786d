// The gateways of a config, and the name that the daemon gives each one's lock.
local at(value, path) = std.foldl(function(value, key) if std.isObject(value) then std.get(value, key) else null, path, value);

{
  gateways(config):
    local groups = at(config, ['groups']);
    local all = [at(config, ['defaults'])] + if std.isObject(groups) then std.objectValues(groups) else [];
    std.filter(std.isString, [at(group, ['trino', 'gateway', 'url']) for group in all]),

  name(url):
    local parts = std.split(url, '/');
    local address = if std.length(parts) > 2 then parts[2] else url;
    local host = if std.startsWith(address, '[') then std.split(address[1:], ']')[0] else std.split(address, ':')[0];
    local plain = [if std.member('abcdefghijklmnopqrstuvwxyz0123456789', c) then c else '-' for c in std.stringChars(std.asciiLower(host))];
    std.rstripChars(('trino-rollout-gateway-' + std.join('', plain))[:253], '-'),
}
