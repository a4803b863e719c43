/* In the style of network and security tools: headers, options, strings and tables. */
#include "everyday.h"

struct packet {
    u32 length;
    u8 data[252];
};

struct path {
    char text[128];
};

struct rule {
    u32 address, mask;
    u16 first_port, last_port;
    u32 action;
};

struct short_name {
    char text[64];
};

struct service {
    u32 count, backends[12];
};

ARRAY(packets, struct packet, 1);
ARRAY(paths, struct path, 2);
ARRAY(rules, struct rule, 32);
HASH(services, u32, struct service);
HASH(names, struct short_name, u64);

const volatile char wanted_name[16] = "python";

u32 ALONE(boundaries)[50];
u32 ALONE(crc_table)[256];
u8 ALONE(transitions)[8][16];
u64 ALONE(open_table)[61];

/* Gives the body `data`, `end` and `length` for the current packet. */
#define PACKET_PROGRAM(name)                                                          \
    static __always_inline int name##_body(u8 *data, u8 *end, u32 length);            \
    PROGRAM(name)                                                                     \
    {                                                                                 \
        struct packet *packet = element(&packets, 0);                                 \
        u32 length = packet ? packet->length : 0;                                     \
                                                                                      \
        if (!length || length > sizeof packet->data)                                  \
            return 0;                                                                 \
        return name##_body(packet->data, packet->data + sizeof packet->data, length); \
    }                                                                                 \
    static __always_inline int name##_body(u8 *data, u8 *end, u32 length)

#define PATH_PROGRAM(name)                              \
    static __always_inline int name##_body(char *text); \
    PROGRAM(name)                                       \
    {                                                   \
        struct path *path = element(&paths, 0);         \
                                                        \
        return path ? name##_body(path->text) : 0;      \
    }                                                   \
    static __always_inline int name##_body(char *text)

enum { PATH_BYTES = sizeof(struct path) };

static __always_inline u32 big_endian_16(const u8 *bytes)
{
    return bytes[0] << 8 | bytes[1];
}

PACKET_PROGRAM(transport_port)
{
    u32 at = 12, type = big_endian_16(data + at), protocol;

    for (int tags = 0; tags < 2 && (type == 0x8100 || type == 0x88a8); tags++) {
        at += 4;
        type = big_endian_16(data + at);
    }
    at += 2;
    if (type == 0x0800) {
        protocol = data[at + 9];
        at += (data[at] & 15) * 4;
    } else if (type == 0x86dd) {
        protocol = data[at + 6];
        at += 40;
    } else {
        return 0;
    }
    return (protocol == 6 || protocol == 17) && at + 4 <= length ? big_endian_16(data + at + 2) : 0;
}

PACKET_PROGRAM(tcp_options)
{
    u32 at = 54;

    for (int option = 0; option < 10 && at + 4 <= length && data[at]; option++) {
        if (data[at] == 2)
            return big_endian_16(data + at + 2);
        at += data[at] == 1 ? 1 : MAX(data[at + 1], 2);
    }
    return 0;
}

PACKET_PROGRAM(extension_headers)
{
    u32 at = 54, next = data[20];

#pragma unroll
    for (int header = 0; header < 6; header++) {
        if (at > 250)
            return 0;
        if (next != 0 && next != 43 && next != 44 && next != 60)
            break;
        u32 size = next == 44 ? 8 : (data[at + 1] + 1) * 8;

        next = data[at];
        at += size;
    }
    return next;
}

PACKET_PROGRAM(internet_checksum)
{
    u32 sum = 0;

    for (u16 *word = (u16 *)data; word < (u16 *)end; word++)
        sum += *word;
    sum = (sum & 0xffff) + (sum >> 16);
    return (u16) ~(sum + (sum >> 16));
}

PACKET_PROGRAM(crc_by_table)
{
    u32 crc = -1;

    for (u32 i = 0; i < length; i++)
        crc = crc_table[(crc ^ data[i]) & 255] ^ crc >> 8;
    return ~crc;
}

PACKET_PROGRAM(crc_by_bits)
{
    u16 crc = 0;

    for (int i = 0; i < 16; i++) {
        crc ^= data[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc & 1 ? crc >> 1 ^ 0xa001 : crc >> 1;
    }
    return crc;
}

PACKET_PROGRAM(dns_name)
{
    char name[64] = {};
    u32 left = 0;

    for (u32 i = 0; i < sizeof name - 1 && data[54 + i]; i++) {
        name[i] = left ? data[54 + i] : '.';
        left = left ? left - 1 : data[54 + i];
    }
    bpf_printk("query %s", name);
    return 0;
}

PACKET_PROGRAM(varints)
{
    u32 at = 0;

    for (int field = 0; field < 4; field++) {
        u64 value = 0;

        for (int shift = 0; shift < 35 && at < length; shift += 7) {
            value |= (u64)(data[at] & 127) << shift;
            if (data[at++] < 128)
                break;
        }
        total += value;
    }
    return 0;
}

PACKET_PROGRAM(http_status)
{
    int status = 0;

    for (int i = 0; i < 5; i++)
        if (data[i] != "HTTP/"[i])
            return 0;
    for (u8 *digit = data + 9; digit < data + 12 && *digit >= '0' && *digit <= '9'; digit++)
        status = status * 10 + *digit - '0';
    return status;
}

PACKET_PROGRAM(end_of_headers)
{
    for (u32 i = 3; i < length; i++)
        if (data[i] == '\n' && data[i - 1] == '\r' && data[i - 2] == '\n' && data[i - 3] == '\r')
            return i;
    return 0;
}

PACKET_PROGRAM(match_automaton)
{
    u8 state = 0;

    for (u32 i = 0; i < length && state != 7; i++)
        state = transitions[state][data[i] >> 4] & 7;
    return state;
}

PACKET_PROGRAM(trailer_byte)
{
    return data[length - 1];
}

PACKET_PROGRAM(hex_dump)
{
    char text[33];
    u32 count = MIN(length, 16);

    for (u32 i = 0; i < count; i++) {
        text[2 * i] = "0123456789abcdef"[data[i] >> 4];
        text[2 * i + 1] = "0123456789abcdef"[data[i] & 15];
    }
    text[2 * count] = '\0';
    bpf_printk("%s", text);
    return 0;
}

PATH_PROGRAM(base_name)
{
    int start = 0;

    for (int i = 0; i < PATH_BYTES - 1 && text[i]; i++)
        if (text[i] == '/')
            start = i + 1;
    return text[start] == '.';
}

PATH_PROGRAM(has_suffix)
{
    int length = 0;

    while (length < PATH_BYTES && text[length])
        length++;
    return length >= 3 && text[length - 3] == '.' && text[length - 2] == 's' &&
           text[length - 1] == 'o';
}

PATH_PROGRAM(count_lower_case_names)
{
    struct short_name key = {};
    u64 zero = 0;

    for (int i = 0; i < 48 && text[i]; i++)
        key.text[i] = text[i] >= 'A' && text[i] <= 'Z' ? text[i] + 32 : text[i];
    u64 *count = find_or_insert(&names, &key, &zero);

    if (count)
        __sync_fetch_and_add(count, 1);
    return 0;
}

PATH_PROGRAM(squeeze_slashes)
{
    int length = 1;

    for (int i = 1; i < 64; i++)
        if (text[i] != '/' || text[length - 1] != '/')
            text[length++] = text[i];
    text[length] = '\0';
    return 0;
}

PATH_PROGRAM(contains_name)
{
    for (int start = 0; start < PATH_BYTES - 8; start++) {
        int i = 0;

        while (i < 8 && event.name[i] && text[start + i] == event.name[i])
            i++;
        if (i == 8 || !event.name[i])
            return 1;
    }
    return 0;
}

PATH_PROGRAM(format_pid)
{
    char digits[10];
    u32 pid = event.pid;
    int count = 0;

    do {
        digits[count++] = '0' + pid % 10;
        pid /= 10;
    } while (pid && count < 10);
    for (int i = 0; i < count; i++)
        text[6 + i] = digits[count - 1 - i];
    return 0;
}

PROGRAM(name_matches)
{
    for (int i = 0; wanted_name[i]; i++)
        if (event.name[i] != wanted_name[i])
            return 0;
    return 1;
}

__noinline int rule_matches(const struct rule *rule, u32 address, u32 port)
{
    return rule && (address & rule->mask) == rule->address && port >= rule->first_port &&
           port <= rule->last_port;
}

PROGRAM(firewall)
{
    for (u32 i = 0; i < 32; i++) {
        struct rule *rule = element(&rules, i);

        if (rule && rule_matches(rule, event.address, event.port))
            return rule->action;
    }
    return 0;
}

PROGRAM(pick_backend)
{
    struct service *service = element(&services, event.port);

    if (!service || !service->count)
        return 0;
    u32 index = (u32)(event.address * 2654435761u >> 7) % service->count;

    return index < COUNT(service->backends) ? service->backends[index] : 0;
}

PROGRAM(find_range)
{
    u32 low = 0, high = COUNT(boundaries);

    for (int round = 0; round < 7 && low < high; round++) {
        u32 middle = (low + high) / 2;

        if (boundaries[middle] <= event.length)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

PROGRAM(open_addressing)
{
    u64 id = event.id;
    u32 slot = (u8)id >> 3;

    for (int tries = 0; tries < 8; tries++) {
        if (!open_table[slot] || open_table[slot] == id) {
            open_table[slot] = id;
            break;
        }
        slot = slot + 7 >= COUNT(open_table) ? slot + 7 - COUNT(open_table) : slot + 7;
    }
    return 0;
}
