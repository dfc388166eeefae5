<?xml version="1.0" encoding="UTF-8"?>
<partnerships>
  <partner name="Nörth" as2_id="NORTH" x509_alias="North" x509_alias_fallback="north-next"/>
  <partner name="Acme" as2_id="ACME" x509_alias="acme" email="edi@acme.example"/>
  <partner name="Bolt" as2_id="BOLT/7" x509_alias="bolt"/>

  <partnership name="to Acme">
    <sender name="Nörth"/>
    <receiver name="Acme"/>
    <pollerConfig enabled="true" interval="9"/>
    <attribute name="protocol" value="as2"/>
    <attribute name="as2_url" value="https://as2.acme.example/in"/>
    <attribute name="subject" value="$attributes.filename$ from $sender.name$ for 5$$"/>
    <attribute name="sign" value="SHA-384"/>
    <attribute name="encrypt" value="AES128"/>
    <attribute name="compression_type" value="ZLIB"/>
    <attribute name="compression_mode" value="compress-after-signing"/>
    <attribute name="content_transfer_encoding" value="base64"/>
    <attribute name="as2_mdn_to" value="edi@north.example"/>
    <attribute name="as2_mdn_options" value="signed-receipt-protocol=optional, pkcs7-signature; signed-receipt-micalg=optional, $attribute.sign$"/>
    <attribute name="as2_receipt_option" value="$properties.receipts$"/>
    <attribute name="http_user" value="north"/>
    <attribute name="http_password" value="pa$word"/>
    <attribute name="https_client_keystore" value="%home%/keys.p12"/>
    <attribute name="https_client_keystore_password" value="$properties.store.password$"/>
    <attribute name="https_client_cert_alias" value="north-next"/>
    <attribute name="resend_max_retries" value="2"/>
    <attribute name="rename_digest_to_old_name" value="false"/>
    <attribute name="custom_mime_headers" value="X-Token: hush"/>
  </partnership>
  <partnership name="from Acme">
    <sender name="Acme"/>
    <receiver name="Nörth"/>
    <attribute name="reject_unsigned_messages" value="TRUE"/>
    <attribute name="store_received_file_to" value="$properties.files$/orders/$rand.1234$-$msg.content-disposition.filename$"/>
  </partnership>

  <partnership name="to Bolt">
    <sender name="Nörth"/>
    <receiver name="Bolt"/>
    <attribute name="as2_url" value="http://edi.bolt.example:4080/"/>
    <attribute name="encrypt" value="cast5"/>
  </partnership>
  <partnership name="from Bolt">
    <sender name="Bolt"/>
    <receiver name="Nörth"/>
    <attribute name="encrypt" value="rc2"/>
    <attribute name="as2_receipt_option" value="http://mdn.bolt.example:4081/"/>
  </partnership>
  <partnership name="to Bolt again">
    <sender name="Nörth"/>
    <receiver name="Bolt"/>
    <attribute name="as2_url" value="http://never.example/"/>
  </partnership>
</partnerships>
