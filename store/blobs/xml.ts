/** The contents of each element of one name. Enough for S3's flat answers, and for nothing more. */
export function xmlTexts(xml: string, name: string): string[] {
  return xml
    .split(`<${name}>`)
    .slice(1)
    .map((rest) => rest.split(`</${name}>`, 1)[0] ?? '');
}
